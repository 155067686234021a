/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are too big for a chunk, or are growing large. Each starts in the first page of a
 * chunk-aligned mapping, and is known only to the directory. The mapping ends with the block, so
 * the next one has none of its advice, locks or guard pages.
 */
#ifndef PAGES_HUGE_H
#define PAGES_HUGE_H

#include "pages/density.h"
#include "pages/directory.h"

/* Of all arenas. */
extern __hidden size_t huge_mappings;

/* Zeroed, or NULL for lack of memory. @size is at most PTRDIFF_MAX. */
void *huge_alloc(struct page_heap *heap, size_t size, size_t alignment, enum density_kind kind);

/* These abort unless @block is a live huge block. */
struct extent huge_find(const void *block);
void huge_free(void *block);
/* Resizes without copying: in place, or elsewhere if @may_move. NULL leaves the block as it was. */
void *huge_resize(void *block, size_t size, bool may_move);

#endif
