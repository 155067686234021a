/* SPDX-License-Identifier: MIT */
/*
 * The gates in front of the fast paths. Each is a test that those need anyway, so a feature that
 * is off costs them nothing. Zero is closed: every call then takes the general path.
 */
#ifndef OBSERVE_GATES_H
#define OBSERVE_GATES_H

#include "base/compiler.h"

struct gates {
	size_t malloc_limit; /* the fast path takes sizes below it */
	size_t sampling_limit; /* the same while sampling, for a second path that counts bytes */
	size_t free_mask; /* and addresses that have one of these bits */
} __cacheline_aligned;

extern __hidden struct gates gates;

/* Opens or closes each, by the mode and the features that are on. */
void gates_update(void);

#endif
