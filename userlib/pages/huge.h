/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are too big for a chunk, or are growing large. Each starts in the first page of a
 * chunk-aligned mapping, and is known only to the directory. The next block has none of its
 * advice, locks or guard pages.
 */
#ifndef PAGES_HUGE_H
#define PAGES_HUGE_H

#include "pages/directory.h"

/* Of all arenas. */
extern __hidden size_t huge_mappings;

/* NULL for lack of memory. @size is at most PTRDIFF_MAX. */
void *huge_alloc(struct page_heap *heap, size_t size, size_t alignment, bool zero);

/* These abort unless @block is a live huge block. */
struct extent huge_find(const void *block);
/* Ends the block. Its mapping is then the caller's, to keep or unmap. */
struct extent huge_detach(void *block);
/* Resizes without copying: in place, or elsewhere if @may_move. NULL leaves the block as it was. */
void *huge_resize(void *block, size_t size, bool may_move);

#endif
