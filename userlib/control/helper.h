/* SPDX-License-Identifier: MIT */
/* The thread that does the housekeeping while the program is idle. thread_tracker.h says when. */
#ifndef CONTROL_HELPER_H
#define CONTROL_HELPER_H

#include <pthread.h>

#include "base/process.h"

typedef int thread_create_fn(pthread_t *thread, const pthread_attr_t *attributes,
			     void *(*run)(void *), void *arg);

/* The generation of the process in which it is at work, so that a child of fork() has none. */
extern __hidden u32 helper_generation;
/* Set while it has nothing to give back, and so wants to be woken by a slow path. */
extern __hidden bool helper_dozing;

static inline bool helper_running(void)
{
	return !process_never_threaded() && READ_ONCE(helper_generation) == process_generation();
}

/* From helper_start(), which may be before it is at work, until helper_stop(). */
bool helper_started(void);
/* Makes it look for work now. Safe inside malloc, and if it does not run. */
void helper_wake(void);

/* It calls @review before each round of work. */
void helper_init(thread_create_fn *create, void (*review)(void));

/* Neither waits. One caller at a time. helper_start() is false if the system refuses a thread. */
bool helper_start(void);
void helper_stop(void);

/*
 * Waits until a helper that was started has made its first system calls, or the kernel has released
 * one that was stopped. Gives up after a second, and at once in a real-time thread.
 */
void helper_settle(void);

/*
 * Has it repeat a system call that changed the caller's credentials, and waits as above. A helper
 * that does not follow is stopped. Async-signal-safe.
 */
void helper_follow(long number, long a, long b, long c);

bool thread_is_real_time(void);

#endif
