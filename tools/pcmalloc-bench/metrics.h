/* SPDX-License-Identifier: MIT */
/*
 * What a run measures. A worker prints a line "NAME VALUE" for each metric that it has, and the
 * same names are the keys in results.json.
 */
#ifndef BENCH_METRICS_H
#define BENCH_METRICS_H

#include <stdio.h>
#include <time.h>

enum metric {
	SECONDS,
	CALLS_PER_SECOND,
	P50_NS,
	P99_NS,
	P999_NS,
	PEAK_RSS,
	IDLE_RSS,
	LIVE_BYTES,
	OVERHEAD_BYTES,
	METADATA_SHARE,
	REFILLS,
	FLUSHES,
	RESTARTS,
	NR_METRICS
};

static inline const char *metric_name(enum metric metric)
{
	static const char *const names[NR_METRICS] = {
		[SECONDS] = "seconds",
		[CALLS_PER_SECOND] = "calls_per_second",
		[P50_NS] = "p50_ns",
		[P99_NS] = "p99_ns",
		[P999_NS] = "p999_ns",
		[PEAK_RSS] = "peak_rss_bytes",
		[IDLE_RSS] = "idle_rss_bytes",
		[LIVE_BYTES] = "live_bytes",
		[OVERHEAD_BYTES] = "overhead_bytes",
		[METADATA_SHARE] = "metadata_share",
		[REFILLS] = "refills",
		[FLUSHES] = "flushes",
		[RESTARTS] = "restarts",
	};

	return names[metric];
}

static inline void print_metric(enum metric metric, double value)
{
	printf("%s %.12g\n", metric_name(metric), value);
}

static inline long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

#endif
