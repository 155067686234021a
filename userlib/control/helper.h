/* SPDX-License-Identifier: MIT */
/* The thread that does the housekeeping while the program is idle. thread_tracker.h says when. */
#ifndef CONTROL_HELPER_H
#define CONTROL_HELPER_H

#include <pthread.h>

#include "base/process.h"

typedef int thread_create_fn(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*run)(void *), void *arg);

/* Holds process_generation() while the helper is at work, so a child of fork() sees no helper. */
extern __hidden u32 helper_generation;
/* Set while the helper has nothing to give back. The slow paths then call helper_wake(). */
extern __hidden bool helper_idle;

static inline bool helper_running(void)
{
	return !process_never_threaded() && READ_ONCE(helper_generation) == process_generation();
}

/* True from helper_start() to helper_stop(), even before the thread has begun. */
bool helper_started(void);
/* Makes the helper look for work now. Safe inside malloc, and when there is no helper. */
void helper_wake(void);

/* The helper calls @reap before each round of work, to find threads that have exited. */
void helper_init(thread_create_fn *create, void (*reap)(void));

/* These do not wait, and need the tracker's lock. Starting fails if the system refuses a thread. */
bool helper_start(void);
void helper_stop(void);

/*
 * Waits until a helper that was started has made its first system calls, or the kernel has released
 * one that was stopped. Gives up after a second, and at once in a real-time thread.
 */
void helper_wait(void);

/*
 * Makes the helper repeat a system call that changed the caller's credentials, and waits as
 * helper_wait() does. A helper that fails to repeat it is stopped. Async-signal-safe.
 */
void helper_repeat_call(long number, long a, long b, long c);

bool thread_is_real_time(void);

#endif
