// SPDX-License-Identifier: GPL-2.0
/*
 * pthread_atfork() handlers may allocate, and may wait for a mutex whose owner is allocating.
 * That includes handlers registered before the allocator's own, which run inside those.
 */
#include "load.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t forking;

/* More than any cache holds, so that shared state is needed. */
static void allocate(void)
{
	list_free(list_mixed(8 * MiB));
}

static void lock(void)
{
	pthread_barrier_wait(&forking);
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

BEFORE_CONSTRUCTORS(test)
{
	if (!strcmp(test, "early_allocate"))
		pthread_atfork(allocate, allocate, allocate);
	if (!strcmp(test, "early_allocate_after_vfork"))
		pthread_atfork(NULL, NULL, allocate);
	if (!strcmp(test, "early_lock"))
		pthread_atfork(lock, unlock, unlock);
}

static void fork_once(void)
{
	pid_t pid = fork();

	allocate();
	if (!pid)
		_exit(0);
	reap(pid);
}

static void *allocate_under_mutex(void *arg)
{
	pthread_mutex_lock(&mutex);
	pthread_barrier_wait(&forking);
	allocate();
	pthread_mutex_unlock(&mutex);
	return arg;
}

static void fork_against_owner(void)
{
	pthread_t owner;

	pthread_barrier_init(&forking, NULL, 2);
	owner = spawn(allocate_under_mutex, NULL);
	busy_spell();
	fork_once();
	pthread_join(owner, NULL);
}

TEST(from_main)
{
	pthread_atfork(allocate, allocate, allocate);
	pthread_atfork(lock, unlock, unlock);
	fork_against_owner();
}

static void *keep_locks_busy(void *arg)
{
	while (running())
		allocate();
	return arg;
}

/* The child's handler meets locks whose holders do not exist there. */
TEST(early_allocate)
{
	pthread_t threads[] = { spawn(keep_locks_busy, NULL), spawn(keep_locks_busy, NULL) };

	for (int i = 0; i < 15; i++)
		fork_once();
	stop_threads(threads, 2);
}

/* With no allocation between the two, the thread still carries the mark of its vfork(). */
TEST(early_allocate_after_vfork)
{
	pthread_t threads[] = { spawn(keep_locks_busy, NULL), spawn(keep_locks_busy, NULL) };

	for (int i = 0; i < 15; i++) {
		pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */

		if (!pid)
			_exit(0);
		reap(pid);
		fork_once();
	}
	stop_threads(threads, 2);
}

TEST(early_lock)
{
	fork_against_owner();
}
