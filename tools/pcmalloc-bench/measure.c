// SPDX-License-Identifier: MIT
/*
 * Fills the rows. Nothing looks at a worker during a timed run. Its idle RSS and its memory over
 * time come from one more run, before those, that is not timed.
 */
#include <unistd.h>

#include "../measure/progress.h"
#include "bench.h"

struct untimed_round {
	struct row *row;
	struct watched_worker {
		struct job *job; /* NULL unless it is running */
		struct sampler sampler;
		double idle_at; /* when to read its idle RSS; INFINITY while it works */
	} workers[MAX_CONTENDERS];
};

static bool has_idle_rss(const struct row *row)
{
	return row->workload->kind == PATTERN && settings.idle_seconds > 0;
}

static bool has_untimed_round(const struct row *row)
{
	return has_idle_rss(row) || (settings.html && row->workload->kind != SLOTS);
}

/* The RSS of a worker that is alone, or the summed PSS of one that has children. */
static void read_idle_rss(const struct process_tree *tree, void *bytes)
{
	*(double *)bytes = tree->count ? 0 : NAN;
	for (size_t i = 0; i < tree->count; i++)
		*(double *)bytes +=
			tree->count == 1 ? tree->processes[i].rss : tree->processes[i].pss;
}

static void attend(struct watched_worker *worker, struct result *result)
{
	bool running = job_command_is_running(worker->job);
	double now = now_seconds(), idle_rss = NAN;

	if (isinf(worker->idle_at) && worker_is_lingering(worker->job))
		worker->idle_at = now + settings.idle_seconds;
	if (running && now < worker->idle_at) {
		if (settings.html && now >= worker->sampler.due)
			sampler_take(&worker->sampler, NULL, NULL);
		return;
	}
	if (running)
		sampler_take(&worker->sampler, read_idle_rss, &idle_rss);
	job_stop(worker->job);
	if (!jobs_interrupted()) {
		series_add(&result->series[IDLE_RSS], idle_rss);
		result->trace = worker->sampler.trace;
		result->error = running ? NULL : worker_report(worker->job).error;
	}
	job_free(worker->job);
	worker->job = NULL;
}

/* Returns false when no worker is left. */
static bool attend_all(struct untimed_round *round)
{
	bool any_left = false;

	jobs_wait(LEAST_SAMPLE_SECONDS);
	for (int i = 0; i < round->row->comparison.contenders->count; i++) {
		if (round->workers[i].job)
			attend(&round->workers[i], &round->row->comparison.results[i]);
		any_left |= round->workers[i].job != NULL;
	}
	return any_left;
}

/* Returns once the worker has done its work. It idles while the next ones do theirs. */
static void run_untimed(void *context, int contender)
{
	struct untimed_round *round = context;
	struct watched_worker *worker = &round->workers[contender];
	const struct row *row = round->row;

	worker->job =
		worker_start(&row->comparison.contenders->list[contender], row, has_idle_rss(row));
	worker->idle_at = INFINITY;
	sampler_start(&worker->sampler, worker->job, 1);
	while (worker->job && isinf(worker->idle_at))
		attend_all(round);
}

static void run_untimed_round(struct row *row)
{
	static struct untimed_round round;

	round.row = row;
	comparison_run_round(&row->comparison, 0, format("%s: memory", row_name(row)), run_untimed,
			     &round);
	if (has_idle_rss(row))
		progress_show(format("%s: waiting for the idle RSS", row_name(row)));
	while (attend_all(&round))
		;
}

static void run_timed(void *context, int index)
{
	struct row *row = context;
	const struct contender *contender = &row->comparison.contenders->list[index];
	struct job *job = worker_start(contender, row, false);
	struct worker_report report;

	job_finish(job);
	report = worker_report(job);
	job_free(job);
	if (jobs_interrupted())
		return;
	if (!report.error && (isnan(report.values[SECONDS]) || report.mode != contender->mode))
		report.error = "it gave no result, or ran in another mode";
	row->comparison.results[index].error = report.error;
	comparison_add_run(&row->comparison, index, report.values);
}

/* --cutoff: peers far slower than the fastest would take most of the time, so they run once. */
static void retire_slow_peers(struct comparison *comparison)
{
	for (int i = 0; !comparison->baseline && i < comparison->contenders->count; i++)
		comparison->results[i].retired =
			!comparison->contenders->list[i].ours &&
			comparison_to_baseline(comparison, i, SECONDS).ratio > settings.cutoff;
}

/* Returns false if Ctrl-C came before every contender had had a run. */
static bool measure_row(struct row *row)
{
	if (has_untimed_round(row))
		run_untimed_round(row);
	for (int round = 0; round < settings.runs; round++) {
		comparison_run_round(
			&row->comparison, round,
			format("%s: run %d of %d", row_name(row), round + 1, settings.runs),
			run_timed, row);
		if (jobs_interrupted())
			return round > 0;
		if (!round && settings.cutoff)
			retire_slow_peers(&row->comparison);
	}
	progress_clear();
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%s: %s\n", row_name(row), row_verdict(row) ?: "done");
	return true;
}

void measure_rows(void)
{
	const struct row *first_of_workload = NULL;
	struct row **link = &rows;
	int steps = 0;

	for (const struct row *row = rows; row; row = row->next)
		steps += row->comparison.contenders->count *
			 (settings.runs + has_untimed_round(row));
	progress_plan(steps, 0);
	for (struct row *row; (row = *link) && measure_row(row); link = &row->next) {
		if (!first_of_workload || row->workload != first_of_workload->workload)
			first_of_workload = row;
		if (row->workload->kind == CPU_SWEEP)
			add_shares_of_ideal(row, first_of_workload);
	}
	*link = NULL;
	progress_clear();
}
