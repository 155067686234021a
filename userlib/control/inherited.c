// SPDX-License-Identifier: MIT
/*
 * Service managers often kill for the calls that set scheduling. So one is made only to undo what
 * the program has itself done with that call, or where no filter is in force.
 */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/cpu.h"
#include "base/syscall.h"
#include "control/inherited.h"

/* getpriority(2) returns this less the nice value. */
#define NICE_BIAS 20

struct cpus {
	long size; /* in bytes, or a negative errno */
	cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
};

static struct {
	long seccomp, policy, priority;
	struct cpus cpus;
} origin;

static void get_cpus(struct cpus *cpus)
{
	cpus->size = raw_syscall(SYS_sched_getaffinity, 0, sizeof(cpus->mask), cpus->mask);
}

static int count_cpus(const struct cpus *cpus)
{
	return cpus->size > 0 ? CPU_COUNT_S(cpus->size, cpus->mask) : 0;
}

void inherited_note_origin(void)
{
	origin.seccomp = raw_syscall(SYS_prctl, PR_GET_SECCOMP);
	origin.policy = raw_syscall(SYS_sched_getscheduler, 0);
	origin.priority = raw_syscall(SYS_getpriority, PRIO_PROCESS, 0);
	get_cpus(&origin.cpus);
}

/* A filter from before exec let the loader open files, and is taken to allow the listed calls. */
bool inherited_filter(void)
{
	return raw_syscall(SYS_prctl, PR_GET_SECCOMP) != origin.seccomp;
}

void inherited_undo_scheduling(void)
{
	long policy = raw_syscall(SYS_sched_getscheduler, 0);
	bool real_time = policy == SCHED_FIFO || policy == SCHED_RR;
	struct cpus cpus = { 0 };

	/* Several CPUs are a choice for the whole service; a single one is a poller's own. */
	get_cpus(&cpus);
	if (count_cpus(&cpus) == 1 && count_cpus(&origin.cpus) > 1)
		raw_syscall(SYS_sched_setaffinity, 0, origin.cpus.size, origin.cpus.mask);
	if (origin.priority > 0 && raw_syscall(SYS_getpriority, PRIO_PROCESS, 0) != origin.priority)
		raw_syscall(SYS_setpriority, PRIO_PROCESS, 0, NICE_BIAS - origin.priority);
	if (policy != origin.policy || (real_time && !origin.seccomp))
		raw_syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){ 0 });
}
