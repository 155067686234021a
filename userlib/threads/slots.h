/* SPDX-License-Identifier: MIT */
/* The allocator's view of attached threads. */
#ifndef THREADS_SLOTS_H
#define THREADS_SLOTS_H

#include "base/compiler.h"

struct thread_totals {
	u64 threads; /* live and attached */
	u64 counted; /* those of them for which the module keeps the two sums below */
	u64 switches;
	u64 migrations;
};

/* Makes no system call and takes no lock. */
void threads_total(struct thread_totals *totals);

/* With kernel:on, attaches the calling thread. Not for the malloc path. */
void threads_attach_if_asked(void);

#endif
