/* SPDX-License-Identifier: MIT */
/*
 * pcmalloc-bench fills a table. A row is a workload, at one point if it is a sweep; a column is a
 * contender; a cell holds that pair's runs, each made by a new worker process.
 */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <math.h>
#include <sys/types.h>

#include "../common/allocators.h"
#include "../common/busy.h"
#include "../common/series.h"
#include "../common/text.h"
#include "metrics.h"
#include "proc.h"

#define EXIT_USAGE 2

extern struct settings {
	int runs;
	double scale;
	double idle_seconds;
	double cutoff; /* 0 if every peer gets every run */
	bool quick;
	const char *only; /* names of allocators, or NULL for all */
} settings;

/* An earlier reading is kept in results.json, beside its delay, but is not shown. */
static inline bool idle_rss_is_shown(void)
{
	return settings.idle_seconds >= DECAY_SECONDS;
}

/* ---- workloads.c ---- */

enum workload_kind {
	PATTERN, /* one row, which has an idle RSS */
	SWEEP,
	STARTUP, /* is compared with an empty preload */
	SLOTS, /* its contenders are ways to read a thread's value */
};

struct workload {
	const char *name;
	const char *summary;
	enum workload_kind kind;
	bool on_request;
	/* Sweeps only. */
	const char *unit;
	const char *each; /* the unit's singular, if the memory that each one adds is of interest */
	const char *points, *quick_points;
	long least, most;
	enum metric plotted[2];
};

void list_workloads(void);
void add_rows(const char *request);
void add_default_rows(void);

/* ---- contenders.c ---- */

struct contender {
	const char *name;
	const char *meaning; /* of a name that does not explain itself, or NULL */
	const char *worker;
	const char *argument; /* given to the worker in place of the workload, if not NULL */
	const char *preload; /* NULL for glibc */
	const char *conf; /* PCMALLOC_CONF */
	const char *library; /* as the loader found it */
	int mode; /* NO_MODE unless it is pcmalloc */
	bool ours;
};

#define NO_MODE (-1)

struct field {
	size_t count;
	struct contender contenders[MAX_CONTENDERS];
	const struct contender *baseline; /* for ratios; if NULL, the best peer */
};

void find_contenders(char **libraries, size_t count);
const struct field *field_of(const struct workload *workload);

/* ---- run.c ---- */

struct run {
	double values[NR_METRICS]; /* NAN where not measured */
	const char *library;
	int mode;
	const char *error; /* NULL if it succeeded */
	bool lingers;
	pid_t pid;
	pid_t children[MAX_CHILDREN];
	size_t nr_children;
};

struct run run_worker(const struct contender *contender, const char *workload, long point,
		      bool linger);
double finish_lingering(const struct run *run);

/* ---- results.c ---- */

struct cell {
	struct series metrics[NR_METRICS];
	const char *error;
	bool outpaced; /* too slow in its first run to get more */
};

struct row {
	const struct workload *workload;
	long point;
	const struct field *field;
	struct cell cells[MAX_CONTENDERS];
	struct row *next;
};

extern struct row *rows;

void add_row(const struct workload *workload, long point);
const char *row_name(const struct row *row);
const struct row *last_row_of_workload(const struct row *row);
/* The field's baseline, or else the peer with the least of @metric; -1 if none was measured. */
int baseline_column(const struct row *row, enum metric metric);
/* These give NAN for what was not measured. */
struct summary summarize(const struct row *row, size_t column, enum metric metric);
double median(const struct row *row, size_t column, enum metric metric);
double ratio_to_baseline(const struct row *row, size_t column, enum metric metric);
struct difference difference_from_baseline(const struct row *row, size_t column,
					   enum metric metric);

/* ---- measure.c ---- */

size_t measure_rows(void);

/* ---- table.c, conclusions.c, json.c, plot.c; the last two write to the current directory ---- */

#define NAME_WIDTH 20

void print_verdict(double busy_share);
/* NULL if the row has no pcmalloc, or nothing to compare it with. */
const char *row_verdict(const struct row *row);
void print_table(void);
void print_conclusions(void);
void write_json(double busy_share);
bool write_plots(void);

#endif
