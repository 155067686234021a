// SPDX-License-Identifier: GPL-2.0
/*
 * No block is handed out twice while threads are preempted, signalled, moved between CPUs and
 * have their caches drained. A process may start on one CPU and be given the others later.
 */
#include "load.h"
#include "pcmalloc.h"

#define THREADS 8
#define MAILBOXES 64

static u64 *mailboxes[MAILBOXES];

static void *allocate(void *arg)
{
	while (running())
		churn(5000);
	return arg;
}

/* Nearly all of this thread's time goes to the fast paths of one class. */
static void *hammer(void *arg)
{
	u64 tag = new_seed(), *blocks[8];

	while (running()) {
		for (int i = 0; i < 8; i++) {
			blocks[i] = xmalloc(64);
			*blocks[i] = tag + i;
		}
		for (int i = 0; i < 8; i++) {
			check(*blocks[i] == tag + i, "%p was handed out twice", blocks[i]);
			free(blocks[i]);
		}
	}
	return arg;
}

/* Frees the blocks of other threads. */
static void *trade(void *arg)
{
	u64 state = new_seed();

	while (running()) {
		u64 random = next_random(&state), *block = xmalloc(16 + (random >> 8) % 2000);

		block[0] = random;
		block[1] = ~random;
		block = __atomic_exchange_n(&mailboxes[random % MAILBOXES], block,
					    __ATOMIC_ACQ_REL);
		if (!block)
			continue;
		check(block[0] == ~block[1], "%p was overwritten or freed twice", block);
		block[1] = block[0];
		free(block);
	}
	return arg;
}

static void *drain(void *arg)
{
	while (running()) {
		pcmalloc_trim();
		usleep(200);
	}
	return arg;
}

static void stress(void *(*work)(void *), void *(*beside)(void *))
{
	pthread_t threads[THREADS];
	cpu_set_t all;

	churn(1000);
	memset(&all, 0xff, sizeof(all));
	sched_setaffinity(0, sizeof(all), &all);
	for (int i = 0; i < THREADS; i++)
		threads[i] = spawn(i ? work : beside, NULL);
	harass(threads, THREADS, 1);
	stop_threads(threads, THREADS);
}

static void confine(bool highest)
{
	int cpus[CPU_SETSIZE], count = allowed_cpus(cpus);

	if (count < 2)
		skip("needs two CPUs");
	check(pin(pthread_self(), cpus[highest ? count - 1 : 0]), "cannot set the affinity");
}

static void on_lowest_cpu(void)
{
	confine(false);
}

static void on_highest_cpu(void)
{
	confine(true);
}

TEST(from_lowest_cpu, .before_exec = on_lowest_cpu)
{
	stress(allocate, trade);
}

TEST(from_highest_cpu, .before_exec = on_highest_cpu)
{
	stress(allocate, trade);
}

TEST(fast_paths_against_drains)
{
	stress(hammer, drain);
}

TEST(remote_frees_against_drains)
{
	stress(trade, drain);
}
