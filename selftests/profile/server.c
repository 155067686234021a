// SPDX-License-Identifier: GPL-2.0
/*
 * server WORKERS LEAKER CHURN: a master that sleeps, and forked workers with a full cache, of which
 * they replace CHURN blocks in each tick. Worker number LEAKER prints its PID, then leaks a
 * thirtieth of its cache's size in every ROUND ticks, and prints a line after each round. All end
 * with their input.
 */
#include <poll.h>

#include "harness.h"

#define BLOCK_SIZE (16 * KiB)
#define CACHE_BLOCKS 3840
#define ROUND (CACHE_BLOCKS / 30)
#define TICK_MS 20

static void *cache[CACHE_BLOCKS];
static void *volatile last;

static __noinline void fill_cache(size_t slot)
{
	free(cache[slot]);
	cache[slot] = malloc(BLOCK_SIZE);
	opaque(cache);
}

static __noinline void slow_leak(void)
{
	last = malloc(BLOCK_SIZE);
}

static void work(bool leaks, size_t churn)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	for (size_t slot = 0; slot < CACHE_BLOCKS; slot++)
		fill_cache(slot);
	if (leaks)
		dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (size_t tick = 1; !poll(&input, 1, TICK_MS); tick++) {
		for (size_t i = 0; i < churn; i++)
			fill_cache(random() % CACHE_BLOCKS);
		if (leaks)
			slow_leak();
		if (leaks && tick % ROUND == 0)
			dprintf(STDOUT_FILENO, "round\n");
	}
}

int main(int argc, char **argv)
{
	for (long i = 0; argc == 4 && i < strtol(argv[1], NULL, 10); i++) {
		if (fork())
			continue;
		srandom(i);
		work(i == strtol(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
