// SPDX-License-Identifier: MIT
/* The catalogue of workloads, and choosing rows from it. The code that they run is in worker/. */
#include <stdlib.h>
#include <string.h>

#include "bench.h"

/* A point is the largest size. The smallest is a fifth of it, so sizes start at 32 KiB. */
#define FILLED_SWEEP                                                                               \
	.group = "filled", .kind = SWEEP, .unit = "KiB", .quick_points = "160,2048", .least = 160, \
	.most = 25600, .plotted = { SECONDS, PEAK_RSS }

static const struct workload workloads[] = {
	{ .name = "hot", .summary = "one thread replaces 256 small blocks: the fast path" },
	{ .name = "batch", .summary = "one thread builds a million objects, then frees them" },
	{ .name = "busy", .summary = "256 threads that never block" },
	{ .name = "requests", .summary = "1,024 connection threads, 8 requests in flight" },
	{ .name = "pipeline", .summary = "32 producers allocate, 32 consumers free" },
	{ .name = "churn", .summary = "short-lived threads whose blocks outlive them" },
	{ .name = "buffers", .summary = "64 threads replace buffers of 32 KiB to 8 MiB" },
	{ .name = "realloc", .summary = "4 threads grow vectors to between 1 KiB and 32 MiB" },
	{ .name = "fragmentation", .summary = "the live bytes stay level while their sizes shift" },
	{ .name = "workers", .summary = "16 forked workers build big temporaries, 2 at a time" },
	{ .name = "sparse", .summary = "buffers and calloc tables of which little is written" },
	{ .name = "tree", .summary = "one thread builds, edits and walks a tree of small nodes" },
	{
		.name = "big-buffer",
		.summary = "a work buffer is allocated, filled and freed for every job",
		.kind = SWEEP,
		.unit = "MiB",
		.points = "24,40,100",
		.quick_points = "24,40",
		.least = 1,
		.most = 4096,
		.plotted = { SECONDS, PEAK_RSS },
	},
	{
		.name = "filled-1x20",
		.summary = "one thread replaces 20 filled buffers of a fifth to all of a size",
		.points = "160,2048,25600",
		FILLED_SWEEP,
	},
	{
		.name = "filled-16x8",
		.summary = "the same on 16 threads, with 8 buffers each",
		.points = "160,2048,8192",
		FILLED_SWEEP,
	},
	{
		.name = "filled-1x8",
		.summary = "the same on one thread, with 8 buffers",
		.on_request = true,
		.points = "160,2048,25600",
		FILLED_SWEEP,
	},
	{
		.name = "filled-16x20",
		.summary = "the same on 16 threads, with 20 buffers each",
		.on_request = true,
		.points = "160,2048,8192",
		FILLED_SWEEP,
	},
	{
		.name = "threads",
		.summary = "the same work, shared among more threads",
		.kind = SWEEP,
		.unit = "threads",
		.each = "thread",
		.points = "1,4,16,64,256,1024,4096",
		.quick_points = "1,16,256,1024",
		.least = 1,
		.most = 4096,
		.plotted = { CALLS_PER_SECOND, OVERHEAD_BYTES },
	},
	{
		.name = "sizes",
		.summary = "one thread allocates 64 blocks of one size, then frees them",
		.kind = SWEEP,
		.unit = "bytes",
		.points = "16,128,1024,8192,20000,65536,100000,524288,1500000,4194304",
		.quick_points = "16,1024,65536,4194304",
		.least = 16,
		.most = 64 * MiB,
		.plotted = { CALLS_PER_SECOND, P99_NS },
	},
	{
		.name = "slots",
		.summary = "reading a per-thread value",
		.kind = SLOTS,
	},
	{
		.name = "thread-memory",
		.summary = "the same work and live bytes, shared among more threads",
		.kind = SWEEP,
		.on_request = true,
		.unit = "threads",
		.each = "thread",
		.points = "64,4096",
		.least = 4,
		.most = 4096,
		.plotted = { SECONDS, OVERHEAD_BYTES },
	},
	{
		.name = "heap",
		.summary = "one thread builds a heap, replaces half of it and frees it",
		.kind = SWEEP,
		.on_request = true,
		.unit = "GiB",
		.each = "GiB",
		.points = "1,10",
		.least = 1,
		.most = 1024,
		.plotted = { SECONDS, OVERHEAD_BYTES },
	},
	{
		.name = "cpus-private",
		.group = "cpus",
		.summary = "each CPU does the same work, on blocks that stay with their thread",
		.kind = CPU_SWEEP,
		.on_request = true,
		.unit = "CPUs",
		.plotted = { CALLS_PER_SECOND, SHARE_OF_IDEAL, PEAK_RSS, LOCK_WAITS },
	},
	{
		.name = "cpus-handoff",
		.group = "cpus",
		.summary = "each CPU does the same work, on blocks that the next CPU frees",
		.kind = CPU_SWEEP,
		.on_request = true,
		.unit = "CPUs",
		.plotted = { CALLS_PER_SECOND, SHARE_OF_IDEAL, PEAK_RSS, LOCK_WAITS },
	},
	{
		.name = "startup",
		.summary =
			"starting a trivial program, against an empty preload that links liburcu",
		.kind = STARTUP,
		.on_request = true,
	},
};

/* The worker has two threads for each, and room for 4,096. */
#define MOST_CPUS_SWEPT 2048

static long cpus_to_sweep(void)
{
	struct cpu_mask allowed = cpus_allowed();

	return (long)min_size(cpus_count(&allowed), MOST_CPUS_SWEPT);
}

static const char *default_points(const struct workload *workload)
{
	const char *points = "";

	if (workload->kind != CPU_SWEEP)
		return settings.quick && workload->quick_points ? workload->quick_points :
								  workload->points;
	for (long cpus = 1; cpus < cpus_to_sweep(); cpus *= 2)
		points = format("%s%ld,", points, cpus);
	return format("%s%ld", points, cpus_to_sweep());
}

void list_workloads(void)
{
	for (const struct workload *w = workloads; w < workloads + ARRAY_SIZE(workloads); w++) {
		printf("  %-14s%c %s\n", w->name, w->on_request ? '*' : ' ', w->summary);
		if (is_sweep(w))
			printf("%18s(%s: %s)\n", "", w->unit, default_points(w));
	}
}

static void add_points(const struct workload *workload, const char *points)
{
	long least = workload->kind == CPU_SWEEP ? 1 : workload->least;
	long most = workload->kind == CPU_SWEEP ? cpus_to_sweep() : workload->most;
	char *list = format("%s", points);

	for (char *word; (word = strsep(&list, ","));) {
		char *end;
		long point = strtol(word, &end, 10);

		if (end[strspn(end, " ")] || point < least || point > most)
			errx(EXIT_USAGE, "%s takes from %ld to %ld %s, not '%s'", workload->name,
			     least, most, workload->unit, word);
		add_row(workload, point);
	}
}

static void add_workload(const struct workload *workload, const char *points)
{
	if (is_sweep(workload))
		add_points(workload, points ?: default_points(workload));
	else if (points)
		errx(EXIT_USAGE, "%s is not a sweep, so it takes no points", workload->name);
	else
		add_row(workload, 0);
}

/* @request is "name", or for a sweep "name:point,point". */
void add_rows(const char *request)
{
	char *points = format("%s", request);
	const char *name = strsep(&points, ":=");
	bool found = false;

	for (const struct workload *w = workloads; w < workloads + ARRAY_SIZE(workloads); w++) {
		if (!strcasecmp(name, w->name) || (w->group && !strcasecmp(name, w->group))) {
			add_workload(w, points);
			found = true;
		}
	}
	if (!found)
		errx(EXIT_USAGE, "no workload is named '%s'; --help lists them", name);
}

void add_default_rows(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!workloads[i].on_request)
			add_workload(&workloads[i], NULL);
}
