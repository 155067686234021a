/* SPDX-License-Identifier: MIT */
/* A comparison holds the runs of one task on each contender, and judges them. */
#ifndef MEASURE_COMPARISON_H
#define MEASURE_COMPARISON_H

#include "contenders.h"
#include "sampler.h"
#include "series.h"

#define MAX_METRICS 34

enum direction {
	LOWER_IS_BETTER,
	HIGHER_IS_BETTER,
	NEITHER_IS_BETTER,
};

struct metric_info {
	const char *key; /* in JSON */
	const char *heading; /* in the table; NULL leaves it out */
	const char *label; /* in verdicts and plots, or NULL */
	double unit; /* that the table shows */
	int decimals; /* or SIGNIFICANT_DIGITS */
	enum direction direction;
};

/* In place of a number of decimals: four digits, for a figure of unknown magnitude. */
#define SIGNIFICANT_DIGITS (-1)

/* The runs of one contender. */
struct result {
	struct series series[MAX_METRICS];
	struct trace trace; /* of one run */
	const char *error; /* its first failure, which is its last run */
	bool retired; /* it gets no more runs, and those that it had count */
};

struct comparison {
	const struct contenders *contenders;
	const struct metric_info *metrics;
	int nr_metrics;
	int time_metric; /* the table gives its spread, and its ratio to the baseline */
	const char *baseline; /* the name of a contender; if NULL, the best peer */
	bool paired; /* the runs of each round were made at the same time */
	struct result results[MAX_CONTENDERS];
};

/*
 * Who runs in the @turn of a @round. The order rotates, so that a change in the machine's load
 * falls on all. Returns -1 if that contender gets no more runs.
 */
int comparison_turn(const struct comparison *comparison, int round, int turn);
/* Has each contender in turn measured by @run, and shows the progress, until Ctrl-C. */
void comparison_run_round(struct comparison *comparison, int round, const char *label,
			  void (*run)(void *context, int contender), void *context);
/* @values has every metric of one run, with NAN for those that were not measured. */
void comparison_add_run(struct comparison *comparison, int contender, const double *values);
/* Whether any run has succeeded or failed. */
bool comparison_has_results(const struct comparison *comparison);
int comparison_failures(const struct comparison *comparison);

/* These give NAN for what was not measured, and for a contender that has failed or is -1. */
struct summary comparison_summary(const struct comparison *comparison, int contender, int metric);
double comparison_median(const struct comparison *comparison, int contender, int metric);
struct difference comparison_difference(const struct comparison *comparison, int contender,
					int against, int metric);
struct difference comparison_to_baseline(const struct comparison *comparison, int contender,
					 int metric);

/* The index of the best contender that is neither a pcmalloc nor @except; or -1. */
int comparison_best_peer(const struct comparison *comparison, int metric, int except);
/* The baseline's index for @metric, or -1. */
int comparison_baseline(const struct comparison *comparison, int metric);

/* The keys "allocator", "library", "conf", "error" and "metrics". */
void comparison_put_json(struct json *json, const struct comparison *comparison, int contender);

#endif
