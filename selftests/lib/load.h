/* SPDX-License-Identifier: GPL-2.0 */
/* Workloads that verify the memory they are given, and threads to run them on. */
#ifndef SELFTESTS_LOAD_H
#define SELFTESTS_LOAD_H

#include "harness.h"

__BEGIN_DECLS

static inline u64 next_random(u64 *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return *state ^ *state >> 32;
}

/* Each call starts a different stream; KSELFTEST_SEED chooses another series of them. */
u64 new_seed(void);

static inline void *xmalloc(size_t size)
{
	void *block = opaque(malloc(size));

	check(block, "malloc(%zu) returned NULL", size);
	return block;
}

bool filled_with(const void *block, int byte, size_t size);

/* Replaces random blocks, mostly small, and notices one that is handed out twice. */
void churn(long operations);

/* Prepends fully written blocks of @size to a list linked through their first word. */
void *list_grow(void *head, size_t total, size_t size);
/* A new list with equal shares of small, medium and large blocks. */
void *list_mixed(size_t total);
void list_free(void *head);

/* Enough threads and freed memory to start whatever the allocator starts lazily. */
void busy_spell(void);
void *busy_thread(void *arg);
/* Starts a thread that sleeps until it is cancelled. While it lives, so does the helper thread. */
pthread_t keep_a_thread(void);

pthread_t spawn_on(size_t stack_size, void *(*run)(void *), void *arg);
pthread_t spawn(void *(*run)(void *), void *arg);
/* Runs @count threads to their end; each gets its index as the argument. */
void run_threads(int count, void *(*run)(void *));

/* For threads that work until told: while (running()) ... */
bool running(void);
void stop_threads(const pthread_t *threads, int count);

/* The CPUs this thread may use, in rising order; returns how many. */
int allowed_cpus(int cpus[CPU_SETSIZE]);
bool pin(pthread_t thread, int cpu);
/* For @seconds, keeps moving the threads between CPUs and interrupting them with SIGUSR1. */
void harass(const pthread_t *threads, int count, double seconds);

__END_DECLS

#endif
