/* SPDX-License-Identifier: MIT */
/* The thread that does the housekeeping of a threaded process, even while that is idle. */
#ifndef OBSERVE_PURGE_THREAD_H
#define OBSERVE_PURGE_THREAD_H

#include "base/process.h"

/* The generation of the process in which it runs, so that a child of fork() starts its own. */
extern __hidden u32 purge_thread_generation;
/* The heap is worth purging, and only a second thread is missing. */
extern __hidden bool purge_thread_awaits_threads;

static inline bool purge_thread_running(void)
{
	return !process_never_threaded() &&
	       READ_ONCE(purge_thread_generation) == process_generation();
}

void purge_thread_consider(void);

/*
 * Starts it if it is called for. Only for allocation, with no lock held: libc frees while it
 * holds the lock that pthread_create() needs.
 */
static inline void purge_thread_poll(void)
{
	if (process_never_threaded() ? !READ_ONCE(purge_thread_awaits_threads) :
				       !purge_thread_running())
		purge_thread_consider();
}

#endif
