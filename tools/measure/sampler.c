// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "busy.h"
#include "sampler.h"

/* Sampling takes CPU time from the program, and holds up its mmap calls. */
#define SAMPLING_SHARE 0.1
/*
 * Runs that share their CPUs are not timed by the clock. So where that share would leave a gap in
 * which a whole peak can hide, their samplers together may take a greater one.
 */
#define LONG_GAP_SECONDS 1
#define GREATEST_SHARE 0.4

static void halve_resolution(struct trace *trace)
{
	struct trace_point *points = trace->points;

	trace->span = 2.0 * points[TRACE_POINTS - 1].seconds / TRACE_POINTS;
	trace->count = TRACE_POINTS / 2;
	for (int i = 0; i < trace->count; i++)
		points[i] = (struct trace_point){
			.seconds = points[2 * i].seconds,
			.bytes = fmaxf(points[2 * i].bytes, points[2 * i + 1].bytes),
		};
}

void trace_add(struct trace *trace, double seconds, double bytes)
{
	struct trace_point *last;

	if (trace->count == TRACE_POINTS)
		halve_resolution(trace);
	last = trace->count ? &trace->points[trace->count - 1] : NULL;
	if (last && seconds < last->seconds + trace->span)
		last->bytes = fmaxf(last->bytes, (float)bytes);
	else
		trace->points[trace->count++] =
			(struct trace_point){ (float)seconds, (float)bytes };
}

void sampler_start(struct sampler *sampler, const struct job *job, int sharers)
{
	*sampler = (struct sampler){ .job = job, .sharers = sharers, .started = now_seconds() };
	sampler->due = sampler->started + LEAST_SAMPLE_SECONDS;
	trace_add(&sampler->trace, 0, 0);
}

void sampler_take(struct sampler *sampler,
		  void (*inspect)(const struct process_tree *tree, void *context), void *context)
{
	clock_t before = clock();
	struct process_tree tree = process_tree_below(sampler->job->supervisor);
	double cost, gap;

	process_tree_measure(&tree);
	if (inspect)
		inspect(&tree, context);
	sampler->pss = sampler->anonymous = 0;
	for (size_t i = 0; i < tree.count; i++) {
		sampler->pss += tree.processes[i].pss;
		sampler->anonymous += tree.processes[i].anonymous;
	}
	free(tree.processes);
	sampler->peak_pss = fmax(sampler->peak_pss, sampler->pss);
	sampler->peak_anonymous = fmax(sampler->peak_anonymous, sampler->anonymous);
	/* A job whose processes are between two programs, or have just ended, shows no memory. */
	if (sampler->pss)
		trace_add(&sampler->trace, now_seconds() - sampler->started, sampler->pss);
	cost = (double)(clock() - before) / CLOCKS_PER_SEC * sampler->sharers;
	gap = fmax(cost / SAMPLING_SHARE, LEAST_SAMPLE_SECONDS);
	if (sampler->sharers > 1)
		gap = fmin(gap, fmax(cost / GREATEST_SHARE, LONG_GAP_SECONDS));
	sampler->due = now_seconds() + gap;
}
