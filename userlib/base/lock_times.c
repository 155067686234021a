// SPDX-License-Identifier: MIT
/*
 * Only in the build that scripts/lock-shares makes. At exit it prints the share of the process's
 * CPU time for which its hottest locks were held. Reading the clock adds to the shares.
 */
#include "base/lock.h"

#ifdef PCMALLOC_LOCK_TIMES
#include <time.h>

/* In a longer hold, the holder was most likely preempted, and so used no CPU time. */
#define HOLD_MAX_NS 500000

static u64 hottest[NR_RANKS];

static u64 read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000UL + now.tv_nsec;
}

void lock_time_begin(struct lock *mutex)
{
	mutex->taken_at = read_ns(CLOCK_MONOTONIC);
}

void lock_time_end(struct lock *mutex, enum lock_rank rank)
{
	u64 held = read_ns(CLOCK_MONOTONIC) - mutex->taken_at;

	mutex->held_for += held < HOLD_MAX_NS ? held : 0;
	if (mutex->held_for > READ_ONCE(hottest[rank]))
		WRITE_ONCE(hottest[rank], mutex->held_for);
}

__attribute__((destructor)) static void print_shares(void)
{
	u64 per_million = read_ns(CLOCK_PROCESS_CPUTIME_ID) / 1000000 ?: 1;
	u64 of_arena =
		max_size(max_size(hottest[RANK_BIN], hottest[RANK_PAGES]), hottest[RANK_GROW]);
	u64 global = max_size(hottest[RANK_DIRECTORY], hottest[RANK_ARENAS]);

	/* Nobody who allocates waits for a lock of the other ranks. */
	report_note("lock shares, in millionths: arena %lu global %lu", of_arena / per_million,
		    global / per_million);
}
#endif
