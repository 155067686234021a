/* SPDX-License-Identifier: MIT */
/*
 * Giving kept pages back to the kernel, oldest first. The pages in hand are off the lists while the
 * kernel works on them, so no lock that allocation needs is held over a system call, and nobody is
 * handed a page that is about to be dropped. The purge lock admits one such caller to an arena.
 */
#ifndef ARENA_RELEASE_H
#define ARENA_RELEASE_H

#include "arena/page_heap.h"

/* How much one call may do, in pages. */
struct effort {
	size_t own; /* the caller's share, however scattered the pages are */
	size_t extra; /* beyond that, with each system call counting for some pages */
};

/* A millisecond or so. */
#define EFFORT_EXTRA PAGES(4 * MiB)
#define EFFORT_UNLIMITED ((struct effort){ SIZE_MAX / 2, 0 })
#define EFFORT_PER_CALL 16

static inline size_t effort_left(const struct effort *effort)
{
	return effort->own + effort->extra;
}

static inline void effort_spend(struct effort *effort, size_t pages)
{
	if (pages > effort->own)
		effort->extra = less(effort->extra, pages - effort->own + EFFORT_PER_CALL);
	effort->own = less(effort->own, pages);
}

/* Takes the purge lock, then the page heap's. Unless @may_wait, fails if another is purging. */
bool release_begin(struct page_heap *heap, bool may_wait);
void release_end(struct page_heap *heap);

/* Between those two. They drop the page heap's lock now and then. */

/* Moves about @pages out of @stage, to lazy or to clean. Returns how many. */
size_t release_pages(struct page_heap *heap, enum stage stage, size_t pages, bool lazily,
		     struct effort *effort);
/* Unmaps the empty chunks beyond @keep; with 0, the growing one too. */
void release_empty_chunks(struct page_heap *heap, size_t keep);
void release_reserve(struct page_heap *heap);

/* With no lock, for whole kernel pages that are the caller's. Returns their new state. */
enum page_state release_to_kernel(struct chunk *chunk, size_t page, size_t pages, bool lazily);

#endif
