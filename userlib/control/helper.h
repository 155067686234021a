/* SPDX-License-Identifier: MIT */
/* The thread that does the housekeeping while the program is idle. company.h says when it runs. */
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

/* From helper_start(), which may be before it is at work, until it is dismissed. */
bool helper_started(void);

/* Makes it look for work now. Safe inside malloc, and if it does not run. */
void helper_wake(void);

/* The rest is never called from malloc, and by one thread at a time. */

/* It calls @review after each round of work. */
void helper_init(thread_create_fn *create, void (*review)(void));
/* False if no thread could be made. */
bool helper_start(void);
/* Tells it to end. */
void helper_dismiss(void);
/* Also waits until the kernel no longer counts it as a thread of this process. */
void helper_stop(void);
/* In a child of fork(). */
void helper_forget(void);

#endif
