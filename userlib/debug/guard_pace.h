/* SPDX-License-Identifier: MIT */
/* Which allocations to guard. */
#ifndef DEBUG_GUARD_PACE_H
#define DEBUG_GUARD_PACE_H

#include "profile/sampler.h"

/*
 * For an allocation that has reached this thread's mark. Returns whether to guard it, and stores
 * the bytes until the next mark in @distance.
 */
bool guard_pace_at_mark(size_t *distance);

static inline bool guard_pace_picks(size_t size)
{
	return sampler_picks_for_guard(size, guard_pace_at_mark);
}

/* In nanoseconds. */
u64 guard_pace_now(void);
/* Accounts for guarding that @began then, and for the faults that @fresh_pages will cause. */
void guard_pace_charge(u64 began, size_t fresh_pages);

#endif
