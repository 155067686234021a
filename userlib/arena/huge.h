/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are too big for a chunk, or are growing large: each is a chunk-aligned mapping, known
 * only to the directory.
 */
#ifndef ARENA_HUGE_H
#define ARENA_HUGE_H

#include "arena/directory.h"

/* Of all arenas. */
extern __hidden size_t huge_mappings;

/* NULL for lack of memory. @size is at most PTRDIFF_MAX. */
void *huge_alloc(struct arena *arena, size_t size, size_t alignment, bool zero);

/* These abort unless @block is a live huge block. */
struct extent huge_find(const void *block);
void huge_free(void *block);
/* Resizes without copying: in place, or elsewhere if @may_move. NULL leaves the block as it was. */
void *huge_resize(void *block, size_t size, bool may_move);

#endif
