/* SPDX-License-Identifier: MIT */
/* The thread that does the housekeeping of a threaded process, even while that is idle. */
#ifndef CONTROL_HELPER_H
#define CONTROL_HELPER_H

#include "base/process.h"

/* The generation of the process in which it runs, so that a child of fork() starts its own. */
extern __hidden u32 helper_generation;
/* The heap is worth purging, and only a second thread is missing. */
extern __hidden bool helper_awaits_threads;

static inline bool helper_running(void)
{
	return !process_never_threaded() && READ_ONCE(helper_generation) == process_generation();
}

void helper_consider(void);

/*
 * Starts it if it is called for. Only for allocation, with no lock held: libc frees while it
 * holds the lock that pthread_create() needs.
 */
static inline void helper_poll(void)
{
	if (process_never_threaded() ? !READ_ONCE(helper_awaits_threads) : !helper_running())
		helper_consider();
}

#endif
