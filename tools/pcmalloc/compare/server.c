// SPDX-License-Identifier: MIT
/*
 * Runs of servers: each starts, gets ready, serves its load, idles and is stopped. Servers that run
 * together begin their loads together, and none stops before the last has done. A function that
 * takes a step never waits, and returns whether its stage goes on.
 */
#include "compare.h"

/* A server is tested for readiness this often. It is quiet below this share of a CPU. */
#define READY_STEP_SECONDS 0.2
#define QUIET_SHARE 0.1
/* A server that listens but is never quiet, as when it polls, is taken to be ready after this. */
#define SETTLE_SECONDS 10

/*
 * Without --timeout, a load hangs if for this long it prints nothing, and it and the server use less
 * than this share of a CPU. The timers of an idle server use a few thousandths.
 */
#define STALL_SECONDS 60
#define STALL_SHARE 0.01

/* A daemon's first process exits with success, and leaves others. */
static bool is_serving(const struct run *run)
{
	const struct job *server = run->program;

	return job_has_processes(server) && !(server->ended && server->status) &&
	       !jobs_interrupted();
}

static void start_client(struct run *run, const char *script, int input,
			 const struct cpu_mask *cpus)
{
	job_free(run->client);
	run->client = place_start_job(&run->place, (struct job_spec){
							   .argv = SHELL_ARGV(script),
							   .input = input,
							   .cpus = cpus,
						   });
	run->server.has_client = true;
}

static void stop_client(struct run *run)
{
	job_stop(run->client);
	run->server.has_client = false;
}

static bool step_ready_command(struct run *run)
{
	struct server_state *server = &run->server;
	bool hopeless = !is_serving(run) || now_seconds() >= server->deadline;

	if (server->has_client) {
		bool ended = run->client->ended;

		if (job_command_is_running(run->client) && !hopeless)
			return true;
		stop_client(run);
		if (ended && !run->client->status)
			return false;
		server->next_look = now_seconds() + READY_STEP_SECONDS;
	}
	if (hopeless && run->client) {
		run_fail(run, run->client,
			 format("--ready did not succeed within %g s (--wait)",
				server->wait_seconds));
		return false;
	}
	if (now_seconds() >= server->next_look)
		start_client(run, run->plan->ready, NO_INPUT, NULL);
	return true;
}

static bool has_busy_process(const struct process_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->processes[i].state == 'R' || tree->processes[i].state == 'D')
			return true;
	return false;
}

/* Many servers listen before they have loaded their data, so it must also have gone quiet. */
static bool step_listening(struct run *run)
{
	struct server_state *server = &run->server;
	double earlier_cpu = server->cpu_at_last_look;
	struct process_tree tree;
	bool working;

	if (!is_serving(run) ||
	    (now_seconds() >= server->deadline && isinf(server->listening_since))) {
		run_fail(run, NULL,
			 format("the server was not seen to listen within %g s; see --ready and "
				"--wait",
				server->wait_seconds));
		return false;
	}
	if (now_seconds() < server->next_look)
		return true;
	server->next_look = now_seconds() + READY_STEP_SECONDS;
	server->cpu_at_last_look = job_cpu_seconds_so_far(run->program);
	tree = process_tree_below(run->program->supervisor);
	working = has_busy_process(&tree) ||
		  fabs(server->cpu_at_last_look - earlier_cpu) > QUIET_SHARE * READY_STEP_SECONDS;
	if (isinf(server->listening_since) && tree_listens(&tree, NULL))
		server->listening_since = now_seconds();
	free(tree.processes);
	return now_seconds() < server->listening_since + (working ? SETTLE_SECONDS : 0);
}

static void start_load(struct run *run)
{
	struct server_state *server = &run->server;
	struct cpu_mask load_cpus = paired_load_cpus(&run->plan->shared_cpus);
	int input = input_open(run->sharers);

	server->cpu_before_load = server->cpu_at_last_look = job_cpu_seconds_so_far(run->program);
	server->deadline = now_seconds() + run->timeout;
	server->next_look = now_seconds() + STALL_SECONDS;
	start_client(run, run->plan->load, input, run_is_paired(run) ? &load_cpus : NULL);
	input_close(input);
}

static void check_for_hang(struct run *run)
{
	struct server_state *server = &run->server;
	const struct job *load = run->client;
	double cpu_seconds;

	if (now_seconds() >= server->deadline)
		run_fail_timeout(run, load, "the load");
	if (run->plan->timeout || now_seconds() < server->next_look)
		return;
	cpu_seconds = job_cpu_seconds_so_far(run->program) + job_cpu_seconds_so_far(load);
	if (load->output_length == server->output_at_last_look &&
	    fabs(cpu_seconds - server->cpu_at_last_look) < STALL_SHARE * STALL_SECONDS)
		run_fail(run, load,
			 format("the load hangs: it and the server have been idle for %d s; "
				"if that is intended, give --timeout",
				STALL_SECONDS));
	server->cpu_at_last_look = cpu_seconds;
	server->output_at_last_look = load->output_length;
	server->next_look = now_seconds() + STALL_SECONDS;
}

static void begin_idling(struct run *run)
{
	bool loaded = !run->error && (!run->client->status || run->plan->any_status);

	run->server.idles = loaded && run->contender && run->plan->idle_seconds;
	run->server.idle_until = now_seconds() + (run->server.idles ? run->plan->idle_seconds : 0);
	run_sample(run);
}

/* The CPU time includes the idle period, to which an allocator may put off some of its work. */
static void finish_load(struct run *run)
{
	run->values[LOAD_CPU_TIME] =
		job_cpu_seconds_so_far(run->program) - run->server.cpu_before_load;
	if (run->server.idles) {
		run_sample(run);
		run->values[IDLE_MEMORY] = run->sampler.pss;
		run->values[IDLE_ANONYMOUS] = run->sampler.anonymous;
	}
	stop_client(run);
	if (!run->error)
		run_take_time(run, run->client, "the load");
}

/* What the load leaves running, such as a pool of connections, stays while the server idles. */
static bool step_load(struct run *run)
{
	if (!run->server.has_client)
		return false;
	if (isinf(run->server.idle_until)) {
		if (is_serving(run) && job_command_is_running(run->client)) {
			check_for_hang(run);
			if (!run->error)
				return true;
		}
		begin_idling(run);
	}
	if (is_serving(run) && now_seconds() < run->server.idle_until)
		return true;
	finish_load(run);
	run->server.deadline = now_seconds() + READY_STEP_SECONDS;
	return false;
}

/* A load may see its server die before we do, and the death is the cause to report. */
static bool step_after_failure(struct run *run)
{
	return run->error && is_serving(run) && now_seconds() < run->server.deadline;
}

static void start_server(struct run *run)
{
	double wait_seconds = run->plan->wait_seconds * run->sharers;

	run_start(run, NO_INPUT);
	run->server = (struct server_state){
		.wait_seconds = wait_seconds,
		.deadline = now_seconds() + wait_seconds,
		.cpu_at_last_look = -INFINITY,
		.listening_since = INFINITY,
		.idle_until = INFINITY,
	};
}

static void stop_server(struct run *run)
{
	const struct job *server = run->program;

	run_stop(run);
	if (!run->server.lasted)
		run_fail(run, server,
			 format("the server %s%s", job_ending(server),
				server->exec_error ? "" : ", before it was told to stop"));
	else if (!run->culprit || !run->culprit->output_length)
		run->culprit = server;
}

void run_servers(struct run *runs, int count)
{
	struct run *end = runs + count;

	for (struct run *run = runs; run < end; run++)
		start_server(run);
	runs_attend(runs, count, runs->plan->ready ? step_ready_command : step_listening);
	for (struct run *run = runs; run < end; run++)
		if (!run->error)
			start_load(run);
	runs_attend(runs, count, step_load);
	runs_attend(runs, count, step_after_failure);
	for (struct run *run = runs; run < end; run++) {
		run->server.lasted = is_serving(run);
		job_ask_to_stop(run->program);
	}
	for (struct run *run = runs; run < end; run++)
		stop_server(run);
}
