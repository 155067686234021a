// SPDX-License-Identifier: GPL-2.0
/*
 * With every thread asleep and no further calls, Rss loses nine tenths of a freed burst within ten
 * seconds; pages that are only marked MADV_FREE still count.
 */
#include "load.h"
#include "process.h"

#define THREADS 16
#define BURST (128 * MiB)
#define PATIENCE 10

static pthread_barrier_t step;

static void *burst_then_sleep(void *arg)
{
	void *burst = list_mixed(BURST / THREADS);

	xmalloc(5000); /* outlives the burst */
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	list_free(burst);
	pthread_barrier_wait(&step);
	pause();
	return arg;
}

static void burst_and_wait(const char *who, unsigned int hold_seconds)
{
	size_t before;
	double freed;

	/* Live and never touched. It raises the cap on dirty pages, so that only time frees them. */
	for (size_t total = 0; total < 4 * BURST; total += MiB)
		xmalloc(MiB);
	malloc_trim(0);
	before = rss();

	pthread_barrier_init(&step, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		spawn(burst_then_sleep, NULL);
	pthread_barrier_wait(&step);
	sleep(hold_seconds);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	freed = now();
	while (rss_above(before) > BURST / 10) {
		check(now() < freed + PATIENCE * slowdown(),
		      "%s keeps %zu MiB, %zu of them lazily freed", who, rss_above(before) / MiB,
		      rollup("LazyFree:") / MiB);
		usleep(100000);
	}
	note("%s: given back after %.1f s", who, now() - freed);
}

TEST(gives_back_in_parent_and_child)
{
	pid_t pid;

	run_threads(2, busy_thread);
	pid = fork();
	burst_and_wait(pid ? "the parent" : "the child", 0);
	if (!pid)
		_exit(0);
	reap(pid);
}

/* free() cannot start a thread, so it must wake the helper after a long silence. */
TEST(gives_back_however_late, .one_mode = true)
{
	burst_and_wait("the process", PATIENCE + 1);
}
