/* SPDX-License-Identifier: MIT */
/*
 * The gates in front of the fast paths. Each is a test that those need anyway, so a feature that
 * is off costs them nothing. Zero is closed: every call then takes the general path.
 */
#ifndef CONTROL_GATES_H
#define CONTROL_GATES_H

#include "stats/mailbox_format.h"

/*
 * The pcmalloc command writes here from outside, so that a busy process notices its mailbox. It
 * may only zero the first GATES_DOORBELL_BYTES, and must ring the doorbell afterwards: whoever
 * answers calls gates_update(). That store is not atomic, and need not be. Zeroing some bytes of a
 * limit can only lower it, and any lower limit is safe. The same would not hold for the mask.
 */
struct gates {
	/* The fast path of malloc takes sizes below this. */
	size_t malloc_limit;
	/* While sampling, a second path that counts bytes takes sizes below this. */
	size_t sampling_limit;
	/* The fast path of free takes addresses that have one of these bits. */
	size_t free_mask;
	/* The fallback has its own pair. It reads the doorbell, so the command need not close them. */
	size_t fallback_limit, fallback_mask;
} __cacheline_aligned;

_Static_assert(offsetof(struct gates, malloc_limit) < GATES_DOORBELL_BYTES &&
		       offsetof(struct gates, sampling_limit) < GATES_DOORBELL_BYTES &&
		       offsetof(struct gates, free_mask) == GATES_DOORBELL_BYTES,
	       "the command zeroes both limits and nothing else");

extern __hidden struct gates gates;

/* Opens or closes each gate, according to the cache mode and the features that are on. */
void gates_update(void);

#endif
