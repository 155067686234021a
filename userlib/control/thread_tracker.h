/* SPDX-License-Identifier: MIT */
/* Follows the program's threads, and runs the helper while there is any but the main one. */
#ifndef CONTROL_THREAD_TRACKER_H
#define CONTROL_THREAD_TRACKER_H

#include "control/helper.h"

/* Whether pthread_create() bypasses this library, which then learns of threads as they allocate. */
extern __hidden bool tracker_bypassed;

/* Called once, before the other functions. @create is the next pthread_create(), usually libc's. */
void tracker_init(thread_create_fn *create, bool bypassed);

/* Behaves as pthread_create(). */
thread_create_fn tracker_create_thread;

/* Starts or stops the helper as the option says. Never from inside malloc. */
void tracker_apply_option(void);
void tracker_after_fork_in_child(void);

/* Tells the statistics whether the helper runs, and if not, why. Async-signal-safe. */
void tracker_show_helper(void);

/* Whether the caller stands for the process: it is the main thread, or that has ended. */
bool tracker_caller_is_leader(void);

void tracker_add_caller(void);

/*
 * For the slow path of allocation, with no lock held. It may create a thread, which is safe only
 * because libc and the loader do not allocate from a library that pthread_create() bypasses.
 */
static inline void tracker_poll(void)
{
	if (unlikely(load_acquire(tracker_bypassed)) && !process_never_threaded())
		tracker_add_caller();
}

#endif
