/* SPDX-License-Identifier: MIT */
/*
 * A freed huge block stays mapped for the next one, if it was written and its owner left nothing on
 * it. Such a spare counts as dirty pages, and so is under the same bounds as those.
 */
#ifndef PAGES_SPARES_H
#define PAGES_SPARES_H

#include "pages/directory.h"
#include "pages/page_heap.h"

/* Keeps or unmaps the mapping of a block that has left the directory. */
void spare_keep_or_unmap(const struct extent *extent);
/* Returns a spare, resized to @size, and sets *@kept to the bytes of it that are not fresh; or NULL. */
void *spare_take(struct page_heap *heap, size_t size, size_t *kept);
/* With the lock, which it drops meanwhile. Unmaps about @pages, and returns how many. */
size_t spares_release(struct page_heap *heap, size_t pages);

#endif
