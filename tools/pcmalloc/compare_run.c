// SPDX-License-Identifier: MIT
/* One run on one allocator: of a program to its end, or of a server under its load. */
#include <sys/wait.h>
#include <time.h>

#include "compare.h"

/* Sampling takes CPU time from the program, and holds up its mmap calls. */
#define SAMPLING_SHARE 0.1
#define LEAST_SAMPLE_SECONDS 0.01

/* A server is tested for readiness this often. It is quiet below this share of a CPU. */
#define READY_STEP_SECONDS 0.2
#define QUIET_SHARE 0.1
/* One that listens but is never quiet, as when it polls, is taken to be ready after this. */
#define SETTLE_SECONDS 10

struct run {
	const struct plan *plan;
	struct job *program;
	double next_sample;
	double memory, anonymous; /* at the last sample */
	struct outcome outcome;
};

static void raise_to(struct run *run, enum measure measure, double value)
{
	run->outcome.measures[measure] = fmax(run->outcome.measures[measure], value);
}

static void sample(struct run *run)
{
	clock_t before = clock();
	struct tree tree = tree_below(run->program->keeper);
	double cost;

	tree_measure(&tree);
	witness_sample(&tree);
	run->memory = run->anonymous = 0;
	for (size_t i = 0; i < tree.count; i++) {
		run->memory += tree.members[i].memory;
		run->anonymous += tree.members[i].anonymous;
	}
	free(tree.members);
	raise_to(run, PEAK_MEMORY, run->memory);
	if (run->anonymous)
		raise_to(run, PEAK_ANONYMOUS, run->anonymous);
	cost = (double)(clock() - before) / CLOCKS_PER_SEC;
	run->next_sample = now_seconds() + fmax(cost / SAMPLING_SHARE, LEAST_SAMPLE_SECONDS);
}

/* A daemon's first process exits with success, and leaves others. */
static bool is_alive(const struct job *job)
{
	return job_has_processes(job) && !(job->ended && job->status);
}

/* Samples until @deadline, until the program is gone, or until @job, if there is one, has ended. */
static void watch(struct run *run, const struct job *job, double deadline)
{
	while (is_alive(run->program) && !(job && (job->ended || !job_has_processes(job)))) {
		double now = now_seconds();

		if (now >= deadline)
			return;
		if (now >= run->next_sample)
			sample(run);
		else
			jobs_wait(fmin(run->next_sample, deadline) - now);
	}
}

static void blame(struct run *run, const struct job *culprit, const char *error)
{
	run->outcome.error = error;
	run->outcome.culprit = *culprit;
}

static const char *ending_of(const struct job *job)
{
	if (job->exec_error)
		return format("cannot be run: %s", strerror(job->exec_error));
	if (WIFSIGNALED(job->status))
		return format("was killed: %s", strsignal(WTERMSIG(job->status)));
	return format("exited with status %d", WEXITSTATUS(job->status));
}

static void take_time(struct run *run, const struct job *job, const char *what, int status)
{
	run->outcome.measures[WALL_TIME] = job->seconds;
	run->outcome.status = WEXITSTATUS(job->status);
	if (job->exec_error || !WIFEXITED(job->status) ||
	    (status != ANY_EXIT_STATUS && run->outcome.status != status))
		blame(run, job, format("%s %s", what, ending_of(job)));
}

static struct job stop_program(struct run *run)
{
	struct job program = job_stop(run->program);

	run->outcome.measures[CPU_TIME] = program.cpu_seconds;
	/* The kernel's record of the largest process covers what fell between the samples. */
	raise_to(run, PEAK_MEMORY, program.largest_rss);
	if (program.was_killed)
		add_note("the command did not stop on SIGTERM, and was killed");
	return program;
}

static void run_to_end(struct run *run, const struct contender *contender, int status)
{
	struct job program;

	run->program = job_start(run->plan->command, contender->preload, input_begin());
	watch(run, run->program, INFINITY);
	program = stop_program(run);
	take_time(run, &program, run->plan->command[0], status);
	if (program.left_processes)
		add_note("the command left processes running, which were stopped when it exited; "
			 "a server needs --load");
}

static bool await_ready_command(struct run *run, double deadline)
{
	struct job test;

	do {
		struct job *job = job_start_shell(run->plan->ready, NULL, -1);
		bool ended;

		watch(run, job, deadline);
		ended = job->ended;
		test = job_stop(job);
		if (ended && !test.status)
			return true;
		watch(run, NULL, now_seconds() + READY_STEP_SECONDS);
	} while (is_alive(run->program) && now_seconds() < deadline);
	blame(run, &test,
	      format("--ready did not succeed within %g s (--wait)", run->plan->wait_seconds));
	return false;
}

/* Many servers listen before they have loaded their data, so it must also have gone quiet. */
static bool await_listening(struct run *run, double deadline)
{
	double listening_since = INFINITY, earlier_ticks = -INFINITY;

	while (is_alive(run->program) && (now_seconds() < deadline || isfinite(listening_since))) {
		struct tree tree = tree_below(run->program->keeper);
		bool working = false;
		double ticks = 0;

		for (size_t i = 0; i < tree.count; i++) {
			ticks += (double)tree.members[i].ticks;
			working |= tree.members[i].state == 'R' || tree.members[i].state == 'D';
		}
		working |= fabs(ticks - earlier_ticks) >
			   QUIET_SHARE * READY_STEP_SECONDS * (double)sysconf(_SC_CLK_TCK);
		earlier_ticks = ticks;
		if (isinf(listening_since) && tree_is_listening(&tree))
			listening_since = now_seconds();
		free(tree.members);
		if (now_seconds() >= listening_since + (working ? SETTLE_SECONDS : 0))
			return true;
		watch(run, NULL, now_seconds() + READY_STEP_SECONDS);
	}
	run->outcome.error = format("the server was not seen to listen within %g s; see --ready "
				    "and --wait",
				    run->plan->wait_seconds);
	return false;
}

/* What the load leaves running, such as a pool of connections, stays while the server idles. */
static void apply_load(struct run *run, int status)
{
	struct job *job = job_start_shell(run->plan->load, NULL, input_begin());
	struct job load;

	watch(run, job, INFINITY);
	sample(run);
	if (run->plan->idle_seconds && (!job->status || run->plan->any_status)) {
		watch(run, NULL, now_seconds() + run->plan->idle_seconds);
		sample(run);
		run->outcome.measures[IDLE_MEMORY] = run->memory;
		run->outcome.measures[IDLE_ANONYMOUS] = run->anonymous;
	}
	load = job_stop(job);
	take_time(run, &load, "the load", status);
}

static void run_as_server(struct run *run, const struct contender *contender, int status)
{
	double deadline = now_seconds() + run->plan->wait_seconds;
	struct job server;
	bool lasted;

	run->program = job_start(run->plan->command, contender->preload, -1);
	if (run->plan->ready ? await_ready_command(run, deadline) : await_listening(run, deadline))
		apply_load(run, status);
	lasted = is_alive(run->program);
	server = stop_program(run);
	if (!lasted)
		blame(run, &server,
		      format("the server %s%s", ending_of(&server),
			     server.exec_error ? "" : ", before it was told to stop"));
	else if (!run->outcome.culprit.output_length)
		run->outcome.culprit = server;
}

struct outcome run_once(const struct plan *plan, const struct contender *contender, int status)
{
	struct run run = { .plan = plan, .next_sample = now_seconds() + LEAST_SAMPLE_SECONDS };
	const char *objection;

	for (int measure = 0; measure < NR_MEASURES; measure++)
		run.outcome.measures[measure] = NAN;
	witness_begin();
	if (plan->load)
		run_as_server(&run, contender, status);
	else
		run_to_end(&run, contender, status);
	input_end();
	if (!run.outcome.error &&
	    (objection = witness_objection(plan->command[0], contender->library)))
		blame(&run, &(struct job){ 0 }, objection);
	return run.outcome;
}
