// SPDX-License-Identifier: MIT
/*
 * The sweeps of the CPUs: which CPUs a point gets, and what it would do if it scaled ideally. Each
 * CPU is given the same work, so ideally the time stays the same and throughput grows in proportion.
 */
#include "bench.h"

static const struct cpu_place *sweep_order(void)
{
	static const struct cpu_place *order;

	if (!order) {
		struct cpu_mask allowed = cpus_allowed();

		order = cpus_in_sweep_order(&allowed, SYSFS_CPUS);
	}
	return order;
}

struct cpu_mask sweep_cpus(long count)
{
	struct cpu_mask mask = { 0 };

	for (long i = 0; i < count; i++)
		cpus_add(&mask, sweep_order()[i].cpu);
	return mask;
}

const char *sweep_cpus_in_words(long count)
{
	const struct cpu_place *order = sweep_order();
	struct cpu_mask mask = sweep_cpus(count);
	int cores = 0, nodes = 0;

	for (long i = 0; i < count; i++) {
		cores += !order[i].sibling;
		nodes += !i || order[i].node != order[i - 1].node;
	}
	return format("CPU%s %s: %d core%s on %d node%s", count == 1 ? "" : "s", cpus_list(&mask),
		      cores, cores == 1 ? "" : "s", nodes, nodes == 1 ? "" : "s");
}

static double ideal_throughput(const struct row *row, const struct row *first, int contender)
{
	return median(first, contender, CALLS_PER_SECOND) * (double)row->point /
	       (double)first->point;
}

void add_shares_of_ideal(struct row *row, const struct row *first)
{
	for (int i = 0; i < row->comparison.contenders->count; i++) {
		struct series *series = row->comparison.results[i].series;

		for (int run = 0; run < series[CALLS_PER_SECOND].count; run++)
			series_add(&series[SHARE_OF_IDEAL],
				   series[CALLS_PER_SECOND].values[run] /
					   ideal_throughput(row, first, i));
	}
}

/* The ideal throughput is that of whichever contender is the fastest at the first point. */
double ideal_value(const struct row *row, const struct row *first, enum metric metric)
{
	double ideal = NAN;

	if (row->workload->kind != CPU_SWEEP)
		return NAN;
	for (int i = 0; metric == CALLS_PER_SECOND && i < row->comparison.contenders->count; i++)
		ideal = fmax(ideal, ideal_throughput(row, first, i));
	return metric == SHARE_OF_IDEAL ? 1 : ideal;
}
