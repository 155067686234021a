// SPDX-License-Identifier: MIT
/* One run of the program on one allocator, alone or beside others. */
#include <sys/wait.h>

#include "../stats/bypass.h"
#include "compare.h"

/* The deadlines of a run are looked at this often, however seldom it is sampled. */
#define STEP_SECONDS 0.05

void run_start(struct run *run, int input)
{
	for (int metric = 0; metric < MAX_METRICS; metric++)
		run->values[metric] = NAN;
	probe_log_begin(run->log);
	run->place = place_create();
	run->program = place_start_job(
		&run->place,
		(struct job_spec){
			.argv = run->plan->command,
			.input = input,
			.preload = preload_of(run->contender),
			.environment = run->contender ? run->contender->environment.changes : NULL,
			.cpus = run_is_paired(run) ? &run->plan->shared_cpus : NULL,
		});
	sampler_start(&run->sampler, run->program, run->sharers);
}

static void note_built_in_allocator(const struct process *process)
{
	FILE *maps = process_open_file(process, "maps");
	const char *built_in = maps ? bypass_find(maps, process->pid).built_in : NULL;
	char *note = format("malloc is bypassed: %s, and no preload replaces that", built_in ?: "");

	if (built_in)
		add_note(note);
	free(note);
	if (maps)
		fclose(maps);
}

static void inspect(const struct process_tree *tree, void *context)
{
	const struct run *run = context;

	probe_log_sample(run->log, tree);
	for (size_t i = 0; i < tree->count && !run->contender; i++)
		note_built_in_allocator(&tree->processes[i]);
	if (run->plan->paired && !run->contender)
		paired_check_sample(tree, &run->place);
}

void run_sample(struct run *run)
{
	sampler_take(&run->sampler, inspect, run);
}

void run_stop(struct run *run)
{
	const struct job *program = run->program;

	job_stop(run->program);
	run->stopped = true;
	run->values[CPU_TIME] = program->cpu_seconds;
	run->values[PAGE_FAULTS] = program->page_faults;
	/* The kernel's record of the largest process covers what fell between the samples. */
	run->values[PEAK_MEMORY] = fmax(run->sampler.peak_pss, program->largest_rss);
	run->values[PEAK_ANONYMOUS] = run->sampler.peak_anonymous ?: NAN;
	if (program->was_killed && !jobs_interrupted())
		add_note("the command did not stop on SIGTERM, and was killed");
}

void run_fail(struct run *run, const struct job *culprit, const char *error)
{
	run->error = error;
	run->culprit = culprit;
}

void run_fail_timeout(struct run *run, const struct job *job, const char *what)
{
	run_fail(run, job,
		 format("%s did not finish within %g s (%s)", what, run->timeout,
			run->plan->timeout ? "--timeout" :
					     "far longer than in the first run; see --timeout"));
}

void run_take_time(struct run *run, const struct job *job, const char *what)
{
	run->values[WALL_TIME] = job->seconds;
	run->status = WEXITSTATUS(job->status);
	if (job->exec_error || !WIFEXITED(job->status) ||
	    (run->expected_status != ANY_EXIT_STATUS && run->status != run->expected_status))
		run_fail(run, job, format("%s %s", what, job_ending(job)));
}

/* The load's output is searched first, and then the command's. */
static void read_user_metric(struct run *run, int metric)
{
	const struct job *sources[] = { run->client, run->program };
	double *value = &run->values[metric];

	for (size_t i = !run->client; i < ARRAY_SIZE(sources) && isnan(*value) && !run->error; i++)
		run_fail(run, sources[i],
			 user_metric_read(run->plan, metric, sources[i]->output, value));
	if (isnan(*value) && !run->error) {
		const struct job *shown =
			run->client && *run->client->output ? run->client : run->program;

		run_fail(run, shown,
			 format("--metric %s: the pattern matches nothing in the output%s",
				run->plan->metrics[metric].key,
				*shown->output ? ", which ends:" : ", which is empty"));
	}
}

static void divide_by_requests(struct run *run)
{
	const struct plan *plan = run->plan;
	double requests = run->values[plan->count_metric];

	if (requests > 0)
		run->values[CPU_PER_REQUEST] =
			run->values[plan->load ? LOAD_CPU_TIME : CPU_TIME] / requests;
	else
		run_fail(run, run->client ?: run->program,
			 format("--metric %s: the count is %g, so no request was served",
				plan->metrics[plan->count_metric].key, requests));
}

static void conclude(struct run *run)
{
	if (!run->error && !jobs_interrupted())
		run_fail(run, NULL,
			 probe_log_check(run->log, run->plan->command[0],
					 preload_expected(run->contender)));
	for (int metric = FIRST_USER_METRIC; metric < run->plan->nr_metrics; metric++)
		read_user_metric(run, metric);
	if (run->plan->count_metric && !run->error)
		divide_by_requests(run);
}

/* Stops the program if it has ended or hangs. Returns false once it is stopped. */
static bool step_program(struct run *run)
{
	const char *name = run->plan->command[0];
	bool running = job_command_is_running(run->program);

	if (running && now_seconds() < run->sampler.started + run->timeout)
		return true;
	run_stop(run);
	if (running)
		run_fail_timeout(run, run->program, name);
	else
		run_take_time(run, run->program, name);
	if (run->program->left_processes)
		add_note("the command left processes running, which were stopped when it exited; "
			 "a server needs --load");
	return false;
}

void runs_attend(struct run *runs, int count, bool (*step)(struct run *run))
{
	bool done[MAX_CONTENDERS] = { false };

	for (;;) {
		double due = now_seconds() + STEP_SECONDS;
		bool all_done = true;

		for (int i = 0; i < count; i++) {
			done[i] = done[i] || !step(&runs[i]);
			all_done &= done[i];
		}
		if (all_done)
			return;
		for (struct run *run = runs; run < runs + count; run++) {
			if (run->stopped)
				continue;
			if (now_seconds() >= run->sampler.due)
				run_sample(run);
			due = fmin(due, run->sampler.due);
		}
		jobs_wait(due - now_seconds());
	}
}

static void run_programs(struct run *runs, int count)
{
	for (int i = 0; i < count; i++) {
		int input = input_open(count);

		run_start(&runs[i], input);
		input_close(input);
	}
	runs_attend(runs, count, step_program);
}

void run_together(struct run *runs, int count)
{
	if (runs->plan->load)
		run_servers(runs, count);
	else
		run_programs(runs, count);
	input_end();
	for (int i = 0; i < count; i++)
		conclude(&runs[i]);
}

void run_free(struct run *run)
{
	job_free(run->program);
	job_free(run->client);
	place_remove(&run->place);
}
