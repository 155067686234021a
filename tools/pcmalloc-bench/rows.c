// SPDX-License-Identifier: MIT
/* The list of rows, and how their metrics are shown. */
#include <assert.h>

#include "bench.h"

static_assert(NR_METRICS <= MAX_METRICS, "a comparison has no room for every metric");

struct row *rows;

const struct plot_axis plot_axes[NR_METRICS] = {
	[SECONDS] = { "Seconds (lower is better)", 1 },
	[CALLS_PER_SECOND] = { "Million calls a second (higher is better)", 1e6 },
	[SHARE_OF_IDEAL] = { "Throughput, % of its own ideal scaling", 0.01 },
	[P99_NS] = { "99th percentile of a call, ns (lower is better)", 1 },
	[P999_NS] = { "99.9th percentile of a call, ns (lower is better)", 1 },
	[PEAK_RSS] = { "Peak RSS, MiB (lower is better)", MiB },
	[IDLE_RSS] = { "Idle RSS, MiB (lower is better)", MiB },
	[OVERHEAD_BYTES] = { "Memory beyond the live bytes, MiB (lower is better)", MiB },
	[LOCK_WAITS] = { "Lock waits (lower is better)", 1 },
};

const struct metric_info *metric_infos(void)
{
	static struct metric_info infos[NR_METRICS] = {
		[SECONDS] = { .heading = "seconds", "time", 1, 3 },
		[CALLS_PER_SECOND] = { .heading = "Mcall/s", NULL, 1e6, 2, HIGHER_IS_BETTER },
		[SHARE_OF_IDEAL] = { .heading = "ideal%", NULL, 0.01, 0, HIGHER_IS_BETTER },
		[P50_NS] = { .heading = "p50 ns", NULL, 1, 0 },
		[P99_NS] = { .heading = "p99 ns", NULL, 1, 0 },
		[P999_NS] = { .heading = "p99.9 ns", NULL, 1, 0 },
		[PEAK_RSS] = { .heading = "peak MiB", "peak memory", MiB, 1 },
		[IDLE_RSS] = { .heading = "idle MiB", NULL, MiB, 1 },
		[OVERHEAD_BYTES] = { .heading = "over MiB", NULL, MiB, 1 },
		[METADATA_SHARE] = { .heading = "meta%", NULL, 0.01, 2 },
		[REFILLS] = { .heading = "refills", NULL, 1, 0 },
		[FLUSHES] = { .heading = "flushes", NULL, 1, 0 },
		[RESTARTS] = { .heading = "restarts", NULL, 1, 0 },
		[LOCK_WAITS] = { .heading = "lock waits", NULL, 1, 0 },
		[PAGE_FAULTS] = { .heading = "faults", NULL, 1, 0 },
	};

	for (int metric = 0; metric < NR_METRICS; metric++)
		infos[metric].key = metric_name(metric);
	if (!idle_rss_is_shown())
		infos[IDLE_RSS].heading = NULL;
	return infos;
}

/* Keeps a sweep's rows together and in order, and ignores a row that is there already. */
void add_row(const struct workload *workload, long point)
{
	struct row **link = &rows, *row;

	while (*link && (*link)->workload != workload)
		link = &(*link)->next;
	while (*link && (*link)->workload == workload && (*link)->point < point)
		link = &(*link)->next;
	if (*link && (*link)->workload == workload && (*link)->point == point)
		return;

	row = calloc(1, sizeof(*row));
	if (!row)
		err(1, "calloc");
	row->workload = workload;
	row->point = point;
	row->comparison.metrics = metric_infos();
	row->comparison.nr_metrics = NR_METRICS;
	row->comparison.time_metric = SECONDS;
	choose_contenders(&row->comparison, workload);
	row->next = *link;
	*link = row;
}

const char *row_name(const struct row *row)
{
	return row->point ? format("%s:%ld", row->workload->name, row->point) : row->workload->name;
}

const struct row *last_row_of_workload(const struct row *row)
{
	while (row->next && row->next->workload == row->workload)
		row = row->next;
	return row;
}

double median(const struct row *row, int contender, enum metric metric)
{
	return comparison_median(&row->comparison, contender, metric);
}

/* Counts a workload's plots. Unused entries are 0, which is SECONDS, so only the first can be that. */
int plots_of(const struct workload *workload)
{
	int count = 1;

	while (count < MAX_PLOTS && workload->plotted[count] != SECONDS)
		count++;
	return count;
}

/* With CPUs on a logarithmic axis too, ideal scaling is a straight line. */
bool has_logarithmic_axis(const struct workload *workload, enum metric metric)
{
	if (metric == CALLS_PER_SECOND)
		return workload->kind == CPU_SWEEP;
	return metric != SECONDS && metric != SHARE_OF_IDEAL && metric != LOCK_WAITS;
}
