/* SPDX-License-Identifier: MIT */
/*
 * What a run measures. A worker prints a line "NAME VALUE" for each metric that it has, and the
 * same names are the keys in results.json.
 */
#ifndef BENCH_METRICS_H
#define BENCH_METRICS_H

#include <stdio.h>
#include <time.h>

#define NR_LOCK_KINDS 5

enum lock_count {
	LOCK_TAKEN,
	LOCK_COLLIDED,
	LOCK_SLEPT,
	NR_LOCK_COUNTS
};

enum metric {
	SECONDS,
	CALLS_PER_SECOND,
	SHARE_OF_IDEAL,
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
	LOCK_WAITS,
	PAGE_FAULTS,
	FIRST_LOCK_METRIC, /* see lock_metric() */
	NR_METRICS = FIRST_LOCK_METRIC + NR_LOCK_KINDS * NR_LOCK_COUNTS
};

static inline enum metric lock_metric(int kind, enum lock_count count)
{
	return FIRST_LOCK_METRIC + kind * NR_LOCK_COUNTS + count;
}

/* These metrics have the names of pcmalloc's own figures. */
#define LOCK_METRIC_NAMES(kind) kind "_lock.taken", kind "_lock.collided", kind "_lock.slept"

static inline const char *metric_name(enum metric metric)
{
	static const char *const names[NR_METRICS] = {
		[SECONDS] = "seconds",
		[CALLS_PER_SECOND] = "calls_per_second",
		[SHARE_OF_IDEAL] = "share_of_ideal",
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
		[LOCK_WAITS] = "lock_waits",
		[PAGE_FAULTS] = "page_faults",
		[FIRST_LOCK_METRIC] = LOCK_METRIC_NAMES("cache"),
		LOCK_METRIC_NAMES("bin"),
		LOCK_METRIC_NAMES("page"),
		LOCK_METRIC_NAMES("directory"),
		LOCK_METRIC_NAMES("other"),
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
