/* SPDX-License-Identifier: MIT */
/* Reads a job's memory while it runs. */
#ifndef MEASURE_SAMPLER_H
#define MEASURE_SAMPLER_H

#include "job.h"
#include "process_tree.h"

#define LEAST_SAMPLE_SECONDS 0.01
#define TRACE_POINTS 256

/* Memory over time. A point has the greatest sample of its span; spans widen as the run goes on. */
struct trace {
	int count;
	double span;
	struct trace_point {
		float seconds, bytes;
	} points[TRACE_POINTS];
};

struct sampler {
	const struct job *job;
	int sharers; /* samplers that work at the same time, this one included */
	double started, due; /* as now_seconds() */
	double pss, anonymous; /* in bytes, summed over the processes at the last sample */
	double peak_pss, peak_anonymous;
	struct trace trace;
};

void sampler_start(struct sampler *sampler, const struct job *job, int sharers);
/* Takes a sample and sets when the next is due. @inspect, unless NULL, also sees the processes. */
void sampler_take(struct sampler *sampler,
		  void (*inspect)(const struct process_tree *tree, void *context), void *context);
void trace_add(struct trace *trace, double seconds, double bytes);

#endif
