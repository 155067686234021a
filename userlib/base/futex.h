/* SPDX-License-Identifier: MIT */
/* Sleeping on a word. None of this is a cancellation point or changes errno. */
#ifndef BASE_FUTEX_H
#define BASE_FUTEX_H

#include <limits.h>
#include <linux/futex.h>
#include <time.h>

#include "base/syscall.h"

#define US_PER_MS 1000UL

/* Sleeps if @word holds @value. It may return early; false means that the time ran out. */
static inline bool wait_on(u32 *word, u32 value, u64 most_us)
{
	struct timespec span = { (time_t)(most_us / 1000000), (long)(most_us % 1000000 * 1000) };

	return raw_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &span) != -ETIMEDOUT;
}

static inline void wake_all(u32 *word)
{
	raw_syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* For waiters that read @count, then look for what has happened, then sleep on the value read. */
static inline void post_event(u32 *count)
{
	__atomic_add_fetch(count, 1, __ATOMIC_RELEASE);
	wake_all(count);
}

#endif
