/* SPDX-License-Identifier: MIT */
/* Mapping more pages for a page heap. */
#ifndef PAGES_GROWTH_H
#define PAGES_GROWTH_H

#include "pages/page_heap.h"

/* Both are called with its lock, and drop it meanwhile. */

/* Makes a free run of at least @pages, though others may take from it. False if memory has run out. */
bool grow_heap(struct page_heap *heap, size_t pages);
/* Tries to add at least @pages to the end of @chunk. */
void grow_chunk(struct page_heap *heap, struct chunk *chunk, size_t pages);

#endif
