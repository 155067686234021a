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

/* Too little to pass any cap, so only time can bring it back. */
static inline void check_idle_return(void)
{
	u64 dirty, lazy;

	list_free(list_grow(NULL, MiB, 512 * KiB));
	await(!pcmalloc_ctl("bytes.dirty", &dirty, NULL) &&
	      !pcmalloc_ctl("bytes.lazy", &lazy, NULL) && dirty + lazy < 256 * KiB);
}

#endif
