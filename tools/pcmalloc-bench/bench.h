/* SPDX-License-Identifier: MIT */
/*
 * pcmalloc-bench fills a list of rows. A row is a workload, at one point if it is a sweep, with a
 * comparison of the contenders on it. Each run is made by a new worker process.
 */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <math.h>

#include "../common/array.h"
#include "../common/text.h"
#include "../measure/busy.h"
#include "../measure/report.h"
#include "metrics.h"

#define EXIT_USAGE 2

extern struct settings {
	int runs;
	double scale;
	double idle_seconds;
	double cutoff; /* 0 if every peer gets every run */
	bool quick;
	const char *html; /* the page's path, or NULL */
} settings;

/* Idle RSS that was read within DECAY_SECONDS is kept in results.json, but is not shown. */
static inline bool idle_rss_is_shown(void)
{
	return settings.idle_seconds >= DECAY_SECONDS;
}

/* ---- workloads.c ---- */

enum workload_kind {
	PATTERN, /* one row, which has an idle RSS */
	SWEEP,
	CPU_SWEEP, /* its points are numbers of CPUs, to which the worker is confined */
	STARTUP, /* is compared with an empty preload */
	SLOTS, /* its contenders are ways to read a thread's value */
};

#define MAX_PLOTS 4

struct workload {
	const char *name;
	const char *group; /* a name for it and its like, or NULL */
	const char *summary;
	enum workload_kind kind;
	bool on_request;
	/* Sweeps only. */
	const char *unit;
	const char *each; /* the unit's singular, if the memory that each one adds is of interest */
	const char *points, *quick_points;
	long least, most;
	enum metric plotted[MAX_PLOTS];
};

static inline bool is_sweep(const struct workload *workload)
{
	return workload->kind == SWEEP || workload->kind == CPU_SWEEP;
}

void list_workloads(void);
void add_rows(const char *request);
void add_default_rows(void);

/* ---- contenders.c ---- */

void find_contenders(struct contender_request request);
/* Sets the contenders and the baseline. This may come before find_contenders(). */
void choose_contenders(struct comparison *comparison, const struct workload *workload);

/* ---- rows.c ---- */

struct row {
	const struct workload *workload;
	long point;
	struct comparison comparison;
	struct row *next;
};

extern struct row *rows;

/* For the metrics that are plotted. */
extern const struct plot_axis {
	const char *title;
	double unit;
} plot_axes[NR_METRICS];

/* How each metric is named and shown, by enum metric. */
const struct metric_info *metric_infos(void);
void add_row(const struct workload *workload, long point);
const char *row_name(const struct row *row);
const struct row *last_row_of_workload(const struct row *row);
double median(const struct row *row, int contender, enum metric metric);
int plots_of(const struct workload *workload);
bool has_logarithmic_axis(const struct workload *workload, enum metric metric);

/* ---- cpu_sweep.c ---- */

/* The first @count of the allowed CPUs, in the order of the sweep. */
struct cpu_mask sweep_cpus(long count);
/* "CPUs 0-3,32-35: 4 cores on 1 node" */
const char *sweep_cpus_in_words(long count);
/* Gives each run of @row its share of the ideal. @first is the first row of its sweep. */
void add_shares_of_ideal(struct row *row, const struct row *first);
/* What a plot shows as the ideal for @metric in @row; NAN if there is none. */
double ideal_value(const struct row *row, const struct row *first, enum metric metric);

/* ---- run.c ---- */

struct worker_report {
	double values[NR_METRICS]; /* NAN where not measured */
	const char *library;
	int mode;
	const char *error; /* NULL if it succeeded */
};

/* With no @row, the worker only reports its allocator. With @linger, it stays after its work. */
struct job *worker_start(const struct contender *contender, const struct row *row, bool linger);
bool worker_is_lingering(const struct job *job);
/* Parses the output of @job, which is stopped. */
struct worker_report worker_report(const struct job *job);

/* ---- measure.c ---- */

/* After Ctrl-C, leaves in the list only the rows in which every contender has had a run. */
void measure_rows(void);

/* ---- conclusions.c, report.c, json.c, gnuplot.c ---- */

/* What a report needs besides the rows. */
struct session {
	char **arguments;
	double busy_share;
};

void report_verdict(const struct report *report, double busy_share);
/* NULL if the row has no pcmalloc, or nothing to compare it with. */
const char *row_verdict(const struct row *row);
void report_conclusions(const struct report *report);
void report_results(const struct report *report, double busy_share);
/* For output_file_write(), with a session as the context. */
void write_page(FILE *out, const void *context);
void write_json(FILE *out, const void *context);
/* Makes @directory the current one. Returns false after a message. */
bool write_plots(const char *directory);

#endif
