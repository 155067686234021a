/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A model of the heap: it remembers the place, size and contents of every block, and checks each
 * call against them. It uses the pcmalloc_ names, so it also works beside a sanitizer's malloc.
 */
#ifndef SELFTESTS_SHADOW_H
#define SELFTESTS_SHADOW_H

#include "load.h"

#define SHADOW_SLOTS 256
#define SHADOW_BURST 2048

struct shadow_block {
	u8 *start;
	size_t asked, usable;
	size_t alignment; /* 0 unless the caller chose one */
	u8 fill;
};

/* Starts zeroed, and is used by one thread at a time. */
struct shadow {
	struct shadow_block slots[SHADOW_SLOTS];
	/* Blocks of one size, enough to overflow a cache and fill runs. */
	struct shadow_block burst[SHADOW_BURST];
	bool may_run_out; /* NULL with ENOMEM is an allowed answer */
	u8 last_fill;
};

/* Makes the call that the bits of @operation describe; every value is valid. */
void shadow_apply(struct shadow *shadow, u64 operation);
void shadow_run(struct shadow *shadow, u64 seed, long operations);
/* Verifies and frees every block. */
void shadow_clear(struct shadow *shadow);
/* Threads pass several shadows among them, so that most blocks are freed by another thread. */
void shadow_run_shared(int threads, long operations_each);

#endif
