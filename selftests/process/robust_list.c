// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's list of robust mutexes is the program's. musl's child of fork() keeps that of the
 * forking thread, so a mutex of ours on it could never be used again there.
 */
#include <linux/futex.h>
#include <sys/prctl.h>

#include "load.h"

static void *check_list_is_empty(void *arg)
{
	struct robust_list_head *head;
	size_t size;

	churn(1000);
	if (syscall(SYS_get_robust_list, 0, &head, &size))
		skip("get_robust_list: %m");
	check(!head || head->list.next == &head->list, "the thread holds a robust mutex");
	return arg;
}

TEST(holds_nothing_of_ours, .one_mode = true)
{
	run_threads(2, check_list_is_empty);
	check_list_is_empty(NULL);
}

static pthread_mutex_t mutex;

static void *outlive_the_owner(void *arg __maybe_unused)
{
	check_eq(pthread_mutex_lock(&mutex), EOWNERDEAD);
	run_threads(3, busy_thread);
	exit(0);
}

static void *fork_and_end_as_owner(void *arg)
{
	pthread_mutexattr_t robust;
	int *cleared_at_exit = NULL;
	pid_t pid;

	prctl(PR_GET_TID_ADDRESS, &cleared_at_exit);
	pid = fork();
	if (pid) {
		reap(pid);
		return arg;
	}
	/* Before 1.2.5 musl's fork() omits this, and the thread's end leaves libc's thread list locked. */
	if (cleared_at_exit)
		syscall(SYS_set_tid_address, cleared_at_exit);
	alarm(10 * slowdown());
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	if (pthread_mutex_init(&mutex, &robust))
		skip("no robust mutexes");
	pthread_mutex_lock(&mutex);
	for (int i = 0; i < 3; i++)
		keep_a_thread();
	spawn(outlive_the_owner, NULL);
	return arg;
}

TEST(works_in_the_child_of_a_thread, .one_mode = true)
{
	run_threads(1, fork_and_end_as_owner);
}
