/* SPDX-License-Identifier: MIT */
/*
 * A size that fills much of the heap, and that rounding wastes memory on, gets a class of its own.
 * The request that raises the heap's peak by another MiB casts a vote, so sizes vote by their bytes.
 */
#ifndef ARENA_EXACT_CLASS_H
#define ARENA_EXACT_CLASS_H

#include "pages/demand.h"

#define PAGES_PER_VOTE PAGES(1 * MiB)

/* The peak at the last vote. */
extern __hidden size_t exact_class_voted_at;

/* Without this, the size that a request is rounded to never changes. */
void exact_classes_enable(void);
void exact_class_vote(size_t size);

/* After a request for @size bytes, with no alignment, has missed the caches. */
static inline void exact_class_poll(size_t size)
{
	if (unlikely(READ_ONCE(demand.peak) - READ_ONCE(exact_class_voted_at) >= PAGES_PER_VOTE))
		exact_class_vote(size);
}

#endif
