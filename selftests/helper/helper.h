/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_HELPER_H
#define SELFTESTS_HELPER_H

#include <pcmalloc.h>

#include "load.h"
#include "process.h"

#define QUICK_DECAY "dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms"

/* Both as the statistics say and as the kernel does. */
#define check_helper(state)                             \
	do {                                            \
		if ((state) == PCMALLOC_HELPER_RUNNING) \
			await(helper_tid());            \
		else                                    \
			check_eq(helper_tid(), 0);      \
		check_eq(helper_state(), state);        \
	} while (0)

static inline u64 helper_state(void)
{
	u64 state;

	check_eq(pcmalloc_ctl("helper", &state, NULL), 0);
	return state;
}

static inline void *do_nothing(void *arg)
{
	return arg;
}

static inline void end_thread(pthread_t thread)
{
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

/* By the kernel's count. Pages that have been unmapped are not resident. */
static inline size_t resident_bytes(uintptr_t start, size_t size)
{
	size_t page = getpagesize(), bytes = 0;
	unsigned char state;

	for (uintptr_t at = round_up(start, page); at + page <= start + size; at += page)
		if (!mincore((void *)at, page, &state) && state & 1)
			bytes += page;
	return bytes;
}

/* The block is too small to pass any cap, so only time can bring it back. */
static inline void check_idle_return(void)
{
	const size_t size = 512 * KiB;
	uintptr_t block = (uintptr_t)opaque(memset(xmalloc(size), 1, size));

	check(resident_bytes(block, size) > size / 2, "mincore does not show written pages");
	free((void *)block);
	await(resident_bytes(block, size) < size / 4);
}

#endif
