/* SPDX-License-Identifier: MIT */
/* When the helper thread runs: for as long as the program has more than its first thread. */
#ifndef CONTROL_COMPANY_H
#define CONTROL_COMPANY_H

#include "control/helper.h"
#include "control/roster.h"

/* Whether pthread_create() bypasses this library, which then learns of threads as they allocate. */
extern __hidden bool company_unannounced;

/* Once, before the rest. @create makes a thread without coming back here. */
void company_init(thread_create_fn *create, bool unannounced);

/* Behaves as pthread_create(). */
int company_create(pthread_t *thread, const pthread_attr_t *attributes, struct routine routine);

/* Starts or stops the helper as the option says. Never from inside malloc. */
void company_follow_option(void);
void company_after_fork_in_child(void);

/* Tells the statistics whether the helper runs, and if not, why. Safe inside malloc. */
void company_show(void);

void company_adopt(void);

/*
 * For the slow path of allocation, with no lock held. It does nothing where this library is libc's
 * malloc, so it is not reached from inside libc or the loader.
 */
static inline void company_poll(void)
{
	if (unlikely(load_acquire(company_unannounced)) && !process_never_threaded())
		company_adopt();
}

#endif
