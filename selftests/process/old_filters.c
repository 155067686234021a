// SPDX-License-Identifier: GPL-2.0
/*
 * A service lives under a filter that was set before it started, and that kills for the calls which
 * @system-service lacks on RHEL 8, or which ~@resources and ~@privileged take out.
 */
#include <pcmalloc.h>
#include <sys/resource.h>

#include "cache/rseq_usable.h"
#include "load.h"
#include "process.h"

static void kill_for_them(u32 action)
{
	static const int calls[] = { SYS_close_range,	     SYS_setpriority,
				     SYS_sched_setscheduler, SYS_sched_setaffinity,
				     SYS_sched_setparam,     SYS_capset };
	const int rseq = SYS_rseq;

	filter_calls(calls, ARRAY_SIZE(calls), action, SECCOMP_RET_ALLOW);
	/* A libc that registers rseq could not start there itself. */
	if (!&__rseq_size)
		filter_calls(&rseq, 1, action, SECCOMP_RET_ALLOW);
}

/* An rseq mode that is asked for by name is taken to be allowed. */
static void kill_the_process(void)
{
	unsetenv("PCMALLOC_CONF");
	kill_for_them(SECCOMP_RET_KILL_PROCESS);
}

static void kill_the_thread(void)
{
	unsetenv("PCMALLOC_CONF");
	kill_for_them(SECCOMP_RET_KILL);
}

static struct pcmalloc_stats serve(void)
{
	struct pcmalloc_stats stats;

	keep_a_thread();
	busy_spell();
	check(helper_tid(), "there is no helper");
	pcmalloc_stats_get(&stats, sizeof(stats));
	return stats;
}

TEST(that_kills_the_process, .before_exec = kill_the_process, .one_mode = true)
{
	serve();
}

TEST(that_kills_the_thread, .before_exec = kill_the_thread, .one_mode = true)
{
	serve();
}

/* Once the service runs, an operator changes its nice value and its CPUs. */
static void be_adjusted_from_outside(void)
{
	pid_t service = getpid();
	int asked[2];
	cpu_set_t one;
	char byte;

	check(!pipe(asked), "pipe: %m");
	if (!fork()) {
		close(asked[1]);
		CPU_ZERO(&one);
		CPU_SET(sched_getcpu(), &one);
		if (!read(asked[0], &byte, 1)) {
			setpriority(PRIO_PROCESS, service, getpriority(PRIO_PROCESS, 0) % 19 + 1);
			sched_setaffinity(service, sizeof(one), &one);
		}
		_exit(0);
	}
	dup2(asked[1], 100);
	close(asked[1]);
	kill_the_process();
}

TEST(after_an_operator_has_changed_its_scheduling, .before_exec = be_adjusted_from_outside,
     .one_mode = true)
{
	close(100);
	check(wait(NULL) > 0, "wait: %m");
	serve();
}

static void refuse_something_else(void)
{
	unsetenv("PCMALLOC_CONF");
	refuse_call(SYS_acct, EPERM);
}

TEST(a_filter_that_allows_rseq_costs_nothing, .before_exec = refuse_something_else,
     .one_mode = true)
{
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ, 0, 0) ||
	    !rseq_usable() || (&__rseq_size && !__rseq_size))
		skip("rseq is not usable here");
	check(serve().mode != PCMALLOC_MODE_FALLBACK, "the caches are under locks");
}
