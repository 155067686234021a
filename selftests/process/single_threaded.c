// SPDX-License-Identifier: GPL-2.0
/*
 * A process that starts no thread, or the fresh child of one that did, has one thread, and can
 * confine itself to the system calls that memory needs.
 */
#include <setjmp.h>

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

/* A signal mostly comes as a system call returns. A filter's comes there for certain. */
static void interrupt_growth(void (*handler)(int))
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_NODEFER };
	const int call = SYS_madvise;

	if (!libc_tells_of_threads())
		skip("this libc does not tell of threads, so locks are always taken");
	churn(1000);
	sigaction(SIGSYS, &action, NULL);
	filter_calls(&call, 1, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
	xmalloc(20 * MiB);
	fail("no signal came");
}

static void grow_and_exit(int signal __maybe_unused)
{
	static bool entered;

	if (__atomic_exchange_n(&entered, true, __ATOMIC_RELAXED))
		return;
	xmalloc(24 * MiB);
	_exit(KSFT_PASS);
}

/* As a handler does that calls exit(). POSIX forbids it, but glibc takes no lock without threads. */
TEST(a_handler_may_allocate_while_the_heap_grows, .timeout = 10, .one_mode = true)
{
	interrupt_growth(grow_and_exit);
}

static sigjmp_buf prompt;

static void jump_to_prompt(int signal __maybe_unused)
{
	static bool entered;

	if (!__atomic_exchange_n(&entered, true, __ATOMIC_RELAXED))
		siglongjmp(prompt, 1);
}

/* keep_a_thread() blocks signals, and the filter would then kill. */
static void *stay_idle(void *arg)
{
	pause();
	return arg;
}

TEST(or_jump_out_and_later_start_a_thread, .timeout = 10, .one_mode = true,
     .conf = "purge_thread:off")
{
	if (!sigsetjmp(prompt, true))
		interrupt_growth(jump_to_prompt);
	spawn(stay_idle, NULL);
	xmalloc(24 * MiB);
}
