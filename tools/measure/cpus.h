/* SPDX-License-Identifier: MIT */
/* Sets of CPUs, and the order in which a sweep takes them. */
#ifndef MEASURE_CPUS_H
#define MEASURE_CPUS_H

#include <err.h>
#include <sched.h>
#include <stdbool.h>

/* The most CPUs that Linux can be configured for. */
#define MAX_CPUS 8192
#define SYSFS_CPUS "/sys/devices/system/cpu"

struct cpu_mask {
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
};

static inline void cpus_add(struct cpu_mask *mask, int cpu)
{
	CPU_SET_S(cpu, sizeof(*mask), mask->set);
}

static inline bool cpus_has(const struct cpu_mask *mask, int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(*mask), mask->set);
}

static inline int cpus_count(const struct cpu_mask *mask)
{
	return CPU_COUNT_S(sizeof(*mask), mask->set);
}

static inline struct cpu_mask cpus_allowed(void)
{
	struct cpu_mask mask = { 0 };

	if (sched_getaffinity(0, sizeof(mask), mask.set))
		err(1, "sched_getaffinity");
	return mask;
}

/* @mask as taskset -c takes it: "0-3,8". */
const char *cpus_list(const struct cpu_mask *mask);

struct cpu_place {
	int cpu, node;
	int core; /* the number of its first hardware thread */
	int sibling; /* how many CPUs of the same core come before it */
};

/*
 * Returns the CPUs of @mask one NUMA node after another; within a node, one CPU of every core comes
 * before the second of any. A CPU that @sysfs does not describe is a core of its own on node 0.
 */
struct cpu_place *cpus_in_sweep_order(const struct cpu_mask *mask, const char *sysfs);

#endif
