/* SPDX-License-Identifier: MIT */
/* Giving memory back early when the process nears its limit. Callers hold no arena's lock. */
#ifndef CONTROL_LIMIT_H
#define CONTROL_LIMIT_H

#include "base/compiler.h"
#include "stats/cgroup_state.h"

/* The bytes of the limit that are left for the heap; 0 if there is no limit. */
extern __hidden size_t limit_share;

/* Follows the option, at start-up and after it changes. */
void limit_configure(void);

/* Reads the cgroup, and goes on following it, on the terms of cgroup_watch_start(). */
void limit_read_cgroup(enum cgroup_state state);

/* For housekeeping: reads the cgroup again, starts or ends the pressure, and purges while it lasts. */
void limit_tick(u64 now_ms, bool in_helper);

void limit_check_growth(const void *block, size_t size);

/* For the slow path of allocation: a heap can fill its limit between two ticks. */
static inline void limit_poll(const void *block, size_t size)
{
	if (READ_ONCE(limit_share))
		limit_check_growth(block, size);
}

#endif
