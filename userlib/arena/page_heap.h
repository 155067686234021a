/* SPDX-License-Identifier: MIT */
/*
 * An arena's free pages and their accounts, shared by pages.c, which hands them out, and purge.c,
 * which gives them back. Free runs are always merged with their free neighbours, whatever the
 * state of their pages.
 */
#ifndef ARENA_PAGE_HEAP_H
#define ARENA_PAGE_HEAP_H

#include "arena/free_runs.h"
#include "base/lock.h"

/* Counts are in pages, and may be read without the lock. */
struct page_heap {
	struct lock lock;
	u32 epoch; /* chunks of another epoch were abandoned after a fork */
	size_t active; /* in small and large runs */
	size_t large;
	size_t large_runs;
	size_t dirty;
	size_t lazy;
	size_t credit; /* dirty pages allowed beyond the cap, earned by refaults */
	size_t capped; /* purged for the cap lately, and not yet needed again */
	size_t reused; /* dirty or lazy pages handed out again lately */
	size_t resident_runs;
	struct list by_age; /* the runs of "resident", least recently freed first */

	struct lock grow_lock;
	struct lock purge_lock;
	struct run *purging; /* off the lists while the kernel works on it */
	struct chunk *growing;
	struct chunk *spare; /* kept mapped although it was last seen empty */
	size_t purged; /* ever */
	size_t purge_calls;

	struct free_runs resident; /* with dirty or lazy pages, and so preferred */
	struct free_runs clean;
};

enum lock_outcome page_heap_lock(struct page_heap *heap);
void page_heap_unlock(struct page_heap *heap);

/* Forgets every chunk, and all that was counted in them. It takes the locks itself. */
void page_heap_reset(struct page_heap *heap);

/* The rest need the lock. */

/* Lists a run whose page, pages and resident fields are set, and which has no free neighbour. */
void page_heap_list(struct page_heap *heap, struct run *run);
void page_heap_unlist(struct page_heap *heap, struct run *run);
/* Merges @run with its free neighbours and lists it. */
void page_heap_merge(struct page_heap *heap, struct run *run);
/* Cuts an unlisted run after @pages. Returns the rest, unlisted, with no resident count. */
struct run *page_heap_split(struct run *run, size_t pages);
/* Takes pages out of the dirty and lazy counts. Returns how many were either. */
size_t page_heap_forget(struct page_heap *heap, const struct chunk *chunk, size_t page,
			size_t pages);

#endif
