/* SPDX-License-Identifier: MIT */
/* Giving memory back early when the process nears its limit. Callers hold no arena's lock. */
#ifndef CONTROL_LIMIT_H
#define CONTROL_LIMIT_H

#include "base/compiler.h"

/* From the option or the cgroup; 0 if there is none. */
extern __hidden size_t limit_bytes;

/* Follows the option, at start-up and after it changes. */
void limit_configure(void);

/* Takes a descriptor for a moment, so call it only while the program has one thread. */
void limit_read_cgroup(void);

/* For housekeeping: starts or ends the pressure, and purges while it lasts. */
void limit_tick(u64 now_ms, bool in_helper);

void limit_check_growth(const void *block, size_t size);

/* For the slow path of allocation: a heap can fill its limit between two ticks. */
static inline void limit_poll(const void *block, size_t size)
{
	if (READ_ONCE(limit_bytes))
		limit_check_growth(block, size);
}

#endif
