// SPDX-License-Identifier: GPL-2.0
/* Threads cost the allocator next to nothing, and memory freed by one serves the others. */
#include "load.h"
#include "process.h"

#define THREADS 1000

static pthread_barrier_t step;

TEST(smallest_stack)
{
	pthread_join(spawn_on(PTHREAD_STACK_MIN, busy_thread, NULL), NULL);
}

static void *serve_request(void *arg)
{
	void *kept;

	pthread_barrier_wait(&step); /* started */
	pthread_barrier_wait(&step); /* measured */
	for (size_t size = 16; size <= 4096; size += size / 2)
		list_free(list_grow(NULL, size, size));
	kept = list_grow(NULL, 1000, 1000);
	pthread_barrier_wait(&step); /* served */
	pthread_barrier_wait(&step); /* measured */
	list_free(kept);
	return arg;
}

TEST(sleeping_threads_hold_nothing)
{
	static pthread_t threads[THREADS];
	size_t before, each;

	pthread_barrier_init(&step, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		threads[i] = spawn_on(128 * KiB, serve_request, NULL);
	pthread_barrier_wait(&step);
	before = rss();
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	each = rss_above(before) / THREADS;
	check(each <= 16 * KiB, "each thread holds 1 KiB and costs %zu KiB", each / KiB);
	pthread_barrier_wait(&step);
	stop_threads(threads, THREADS);
}

static void *free_then_sleep(void *blocks)
{
	list_free(blocks);
	pthread_barrier_wait(&step);
	pause();
	return NULL;
}

TEST(freed_by_one_serves_another)
{
	size_t before = rss();

	pthread_barrier_init(&step, NULL, 2);
	for (int i = 0; i < 32; i++) {
		spawn(free_then_sleep, list_mixed(8 * MiB));
		pthread_barrier_wait(&step);
	}
	check(rss_above(before) < 64 * MiB, "32 rounds of 8 MiB took %zu MiB",
	      rss_above(before) / MiB);
}
