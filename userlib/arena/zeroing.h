/* SPDX-License-Identifier: MIT */
/* Zeroing and copying that leave alone the pages which the program has never written. */
#ifndef ARENA_ZEROING_H
#define ARENA_ZEROING_H

#include <string.h>

#include "arena/size_class.h"

/* In a shorter block, most pages are written anyway, by it or by its neighbours. */
#define SPARSE_BLOCK_MIN (3 * PAGE_BYTES)

/* @may_discard says that the memory is private and anonymous. */
void zero_sparsely(char *start, size_t size, bool may_discard);
void copy_sparsely(char *to, const char *from, size_t size);

static inline void *zero_small_block(void *block, size_t size)
{
	if (likely(size < SPARSE_BLOCK_MIN))
		return memset(block, 0, size);
	zero_sparsely(block, size, false);
	return block;
}

#endif
