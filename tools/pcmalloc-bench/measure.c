// SPDX-License-Identifier: MIT
/* Fills the table. Contenders take turns, so that a change in the machine's load falls on all. */
#include <string.h>
#include <sys/prctl.h>

#include "bench.h"

static size_t rows_done, rows_in_all;

static void show_step(const struct row *row, const char *step)
{
	show_progress(format("[%zu/%zu] %s: %s", rows_done + 1, rows_in_all, row_name(row), step));
}

/* A cell's first failure is its last run. */
static struct run run_cell(struct row *row, size_t column, const char *step, bool linger)
{
	const struct contender *contender = &row->field->contenders[column];
	struct cell *cell = &row->cells[column];
	struct run run;

	if (cell->error)
		return (struct run){ .error = cell->error };
	show_step(row, format("%s, %s", step, contender->name));
	run = run_worker(contender, row->workload->name, row->point, linger);
	if (!run.error && (isnan(run.values[SECONDS]) || run.mode != contender->mode))
		run.error = "it gave no result, or ran in another mode";
	cell->error = run.error;
	return run;
}

/* A round of its own, so that no timed run competes with another process's purging. */
static void measure_idle_rss(struct row *row)
{
	struct run runs[MAX_CONTENDERS];
	long idle_since[MAX_CONTENDERS];
	size_t count = row->field->count;

	for (size_t i = 0; i < count; i++) {
		runs[i] = run_cell(row, i, "idle RSS", true);
		idle_since[i] = now_ns();
	}
	show_step(row, "idle RSS, waiting");
	for (size_t i = 0; i < count; i++) {
		long due = idle_since[i] + (long)(settings.idle_seconds * 1e9);
		struct timespec until = { due / 1000000000, due % 1000000000 };

		if (!runs[i].lingers)
			continue;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		series_add(&row->cells[i].metrics[IDLE_RSS], finish_lingering(&runs[i]));
	}
}

/* Most of a full run's time goes to peers that are far from being the one to beat. */
static void mark_outpaced_peers(struct row *row)
{
	for (size_t i = 0; i < row->field->count; i++)
		row->cells[i].outpaced = !row->field->baseline && !row->field->contenders[i].ours &&
					 ratio_to_baseline(row, i, SECONDS) > settings.cutoff;
}

static void measure_row(struct row *row)
{
	size_t count = row->field->count;

	if (row->workload->kind == PATTERN && settings.idle_seconds > 0)
		measure_idle_rss(row);
	for (int round = 0; round < settings.runs; round++) {
		const char *step = format("run %d of %d", round + 1, settings.runs);

		for (size_t turn = 0; turn < count; turn++) {
			size_t column = (turn + round) % count;
			struct run run;

			if (row->cells[column].outpaced)
				continue;
			run = run_cell(row, column, step, false);
			for (int metric = 0; !run.error && metric < NR_METRICS; metric++)
				series_add(&row->cells[column].metrics[metric], run.values[metric]);
		}
		if (!round && settings.cutoff)
			mark_outpaced_peers(row);
	}
	show_progress(format("%s: %s\n", row_name(row), row_verdict(row) ?: "done"));
}

/* Returns the number of cells that failed. */
size_t measure_rows(void)
{
	size_t failures = 0;

	/* The CPU time of a worker's orphans must count as ours, not as a busy machine's. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	for (const struct row *row = rows; row; row = row->next)
		rows_in_all++;
	for (struct row *row = rows; row; row = row->next, rows_done++) {
		measure_row(row);
		for (size_t i = 0; i < row->field->count; i++)
			failures += row->cells[i].error != NULL;
	}
	return failures;
}
