/* SPDX-License-Identifier: MIT */
/* The allocator's view of attached threads. */
#ifndef THREADS_SLOTS_H
#define THREADS_SLOTS_H

#include "base/compiler.h"

struct thread_totals {
	u64 threads; /* live and attached */
	u64 switches; /* this and the next are of the threads that the module knows */
	u64 migrations;
};

/* Takes no lock. */
void threads_total(struct thread_totals *totals);

/* With kernel:on, attaches the calling thread. Not for the malloc path. */
void threads_attach_if_asked(void);

#endif
