// SPDX-License-Identifier: GPL-2.0
/*
 * A process that starts no thread, or the fresh child of one that did, has one thread, and can
 * confine itself to the system calls that memory needs.
 */
#include "load.h"
#include "process.h"

static void work(void)
{
	churn(20000);
	list_free(list_mixed(128 * MiB));
	usleep(200000);
	churn(20000);
}

TEST(stays_alone)
{
	work();
	check_eq(thread_count(), 1);
}

TEST(forked_child_is_alone)
{
	pid_t pid;

	keep_a_thread();
	busy_spell();
	pid = fork();
	if (!pid) {
		churn(1000);
		check_eq(thread_count(), 1);
		_exit(0);
	}
	reap(pid);
}

TEST(makes_only_memory_calls)
{
	static const int calls[] = {
		SYS_brk,
		SYS_mmap,
		SYS_munmap,
		SYS_mremap,
		SYS_mprotect,
		SYS_madvise,
		SYS_futex,
		SYS_sched_yield,
		SYS_getrandom,
		SYS_getpid,
		SYS_gettid,
		SYS_clock_gettime,
		SYS_clock_nanosleep,
		SYS_nanosleep, /* usleep(), in an old libc */
		SYS_rt_sigprocmask,
		SYS_write,
		SYS_exit_group,
	};

	churn(1000);
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	work();
	_exit(KSFT_PASS);
}

TEST(forked_child_asks_who_it_is_once)
{
	const int call = SYS_gettid;
	pid_t pid;

	busy_spell();
	pid = fork();
	if (!pid) {
		churn(1000);
		free(xmalloc(MiB));
		filter_calls(&call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
		churn(1000);
		free(xmalloc(MiB));
		_exit(0);
	}
	reap(pid);
}
