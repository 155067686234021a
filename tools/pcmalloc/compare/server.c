// SPDX-License-Identifier: MIT
/* One run of a server: it starts, gets ready, serves its load, idles and is stopped. */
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

/* Samples until @deadline, until the server is gone, or until @client, if there is one, has ended. */
static void watch(struct run *run, const struct job *client, double deadline)
{
	while (is_serving(run) && (!client || job_command_is_running(client))) {
		double now = now_seconds();

		if (now >= deadline)
			return;
		if (now >= run->sampler.due)
			run_sample(run);
		else
			jobs_wait(fmin(run->sampler.due, deadline) - now);
	}
}

static void start_client(struct run *run, const char *script, int input)
{
	job_free(run->client);
	run->client = job_start((struct job_spec){ .argv = SHELL_ARGV(script), .input = input });
}

static bool await_ready_command(struct run *run, double deadline)
{
	do {
		bool ended;

		start_client(run, run->plan->ready, NO_INPUT);
		watch(run, run->client, deadline);
		ended = run->client->ended;
		job_stop(run->client);
		if (ended && !run->client->status)
			return true;
		watch(run, NULL, now_seconds() + READY_STEP_SECONDS);
	} while (is_serving(run) && now_seconds() < deadline);
	run_fail(run, run->client,
		 format("--ready did not succeed within %g s (--wait)", run->plan->wait_seconds));
	return false;
}

struct activity {
	double cpu_seconds; /* of the processes that are there now */
	bool running, listening;
};

static struct activity activity_of(const struct job *job, bool check_sockets)
{
	struct process_tree tree = process_tree_below(job->supervisor);
	struct activity activity = { .listening = check_sockets && tree_is_listening(&tree) };

	for (const struct process *p = tree.processes; p < tree.processes + tree.count; p++) {
		activity.cpu_seconds += (double)p->ticks / (double)sysconf(_SC_CLK_TCK);
		activity.running |= p->state == 'R' || p->state == 'D';
	}
	free(tree.processes);
	return activity;
}

/* Many servers listen before they have loaded their data, so it must also have gone quiet. */
static bool await_listening(struct run *run, double deadline)
{
	double listening_since = INFINITY, earlier_cpu = -INFINITY;

	while (is_serving(run) && (now_seconds() < deadline || isfinite(listening_since))) {
		struct activity now = activity_of(run->program, isinf(listening_since));
		bool working = now.running || fabs(now.cpu_seconds - earlier_cpu) >
						      QUIET_SHARE * READY_STEP_SECONDS;

		earlier_cpu = now.cpu_seconds;
		if (now.listening)
			listening_since = now_seconds();
		if (now_seconds() >= listening_since + (working ? SETTLE_SECONDS : 0))
			return true;
		watch(run, NULL, now_seconds() + READY_STEP_SECONDS);
	}
	run_fail(run, NULL,
		 format("the server was not seen to listen within %g s; see --ready and --wait",
			run->plan->wait_seconds));
	return false;
}

static double cpu_seconds_of_both(const struct run *run)
{
	return activity_of(run->program, false).cpu_seconds +
	       activity_of(run->client, false).cpu_seconds;
}

/* Returns when the load has ended, the server is gone, or the run has failed. */
static void await_load(struct run *run, double cpu_seconds)
{
	double deadline = now_seconds() + run->timeout;
	const struct job *load = run->client;

	while (!run->error) {
		double earlier_cpu = cpu_seconds;
		size_t earlier_output = load->output_length;

		watch(run, load, fmin(deadline, now_seconds() + STALL_SECONDS));
		if (!is_serving(run) || !job_command_is_running(load))
			return;
		cpu_seconds = cpu_seconds_of_both(run);
		if (now_seconds() >= deadline)
			run_fail_timeout(run, load, "the load");
		else if (!run->plan->timeout && load->output_length == earlier_output &&
			 fabs(cpu_seconds - earlier_cpu) < STALL_SHARE * STALL_SECONDS)
			run_fail(
				run, load,
				format("the load hangs: it and the server have been idle for %d s; "
				       "if that is intended, give --timeout",
				       STALL_SECONDS));
	}
}

/* What the load leaves running, such as a pool of connections, stays while the server idles. */
static void apply_load(struct run *run)
{
	double idle_seconds = run->contender ? run->plan->idle_seconds : 0;
	double cpu_seconds = activity_of(run->program, false).cpu_seconds;

	start_client(run, run->plan->load, input_begin());
	await_load(run, cpu_seconds);
	run_sample(run);
	if (idle_seconds && !run->error && (!run->client->status || run->plan->any_status)) {
		watch(run, NULL, now_seconds() + idle_seconds);
		run_sample(run);
		run->values[IDLE_MEMORY] = run->sampler.pss;
		run->values[IDLE_ANONYMOUS] = run->sampler.anonymous;
	}
	job_stop(run->client);
	if (!run->error)
		run_take_time(run, run->client, "the load");
	/* A load may see its server die before we do, and the death is the cause to report. */
	if (run->error)
		watch(run, NULL, now_seconds() + READY_STEP_SECONDS);
}

void run_server(struct run *run)
{
	double deadline = now_seconds() + run->plan->wait_seconds;
	const struct job *server;
	bool lasted;

	run_start(run, NO_INPUT, NULL, 1);
	server = run->program;
	if (run->plan->ready ? await_ready_command(run, deadline) : await_listening(run, deadline))
		apply_load(run);
	lasted = is_serving(run);
	run_stop(run);
	if (!lasted)
		run_fail(run, server,
			 format("the server %s%s", job_ending(server),
				server->exec_error ? "" : ", before it was told to stop"));
	else if (!run->culprit || !run->culprit->output_length)
		run->culprit = server;
}
