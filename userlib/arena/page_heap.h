/* SPDX-License-Identifier: MIT */
/*
 * An arena's free pages and their accounts, shared by runs.c, which hands them out, and purge.c,
 * which gives them back. Free runs are always merged with their free neighbours, whatever the
 * state of their pages.
 *
 * After a fork, repair.c rebuilds all this from the descriptors of the runs in use. So such a
 * descriptor is right at every moment: its kind is set last, and cleared first.
 */
#ifndef ARENA_PAGE_HEAP_H
#define ARENA_PAGE_HEAP_H

#include "arena/free_runs.h"
#include "arena/marks.h"
#include "arena/spares.h"
#include "base/lock.h"

/* Counts are in pages, and may be read without the lock. */
struct page_heap {
	struct lock lock;
	struct stock held; /* spares count as dirty */
	size_t large; /* usable */
	size_t large_runs;
	size_t resident_runs;
	u32 clock; /* ticks at each free */
	struct list
		by_age[NR_STAGES]; /* runs with pages in that stage, least recently freed first */
	struct run *reserve; /* the rest of the latest huge page, for dense runs only; active */
	struct retention retention;
	bool has_own_decay; /* so that the options dirty_decay and lazy_decay do not apply */
	u32 own_decay_ms[NR_STAGES];
	u64 ticked_ms[NR_STAGES]; /* belongs to the caller of purge_tick() */
	size_t active_in_total, credit_in_total; /* this heap's part of page_totals */

	/* Runs that were freed while the lock was stalled, for its holder to take in. */
	struct run *deferred;
	size_t deferred_pages;
	size_t unpaid; /* freed by threads that could not see to the cap themselves */

	struct lock grow_lock;
	struct lock purge_lock;
	struct run *purging; /* off the lists while the kernel works on it */
	struct chunk *growing;
	struct chunk *empty[EMPTY_CHUNKS_MAX]; /* kept mapped although they were last seen empty */
	struct spares spares;

	struct free_runs resident; /* with dirty or lazy pages, and so preferred */
	struct free_runs clean;
};

/* Of all page heaps. Active pages are added up in coarse steps. */
extern __hidden struct page_totals {
	size_t active, credit;
} page_totals;

/* What the caches may hold comes out of the same bound as credit. @bytes may be negative. */
void page_totals_lend(ptrdiff_t bytes);

/* Unless @may_sleep, gives up on a lock that is stalled. */
enum lock_outcome page_heap_lock_or_give_up(struct page_heap *heap, bool may_sleep);
/* May take in deferred runs, which then count as unpaid. */
void page_heap_unlock(struct page_heap *heap);

static inline enum lock_outcome page_heap_lock(struct page_heap *heap)
{
	return page_heap_lock_or_give_up(heap, true);
}

/* Leaves a run that is in use for the lock's holder to free. False if too much waits already. */
bool page_heap_defer(struct page_heap *heap, struct run *run);

/* The rest need the lock. */

/* Forgets every chunk, and all that was counted in them. */
void page_heap_forget(struct page_heap *heap);
/* For a lock that was orphaned. */
__cold void page_heap_repair(struct page_heap *heap);

/* Lists a loose run that has no free neighbour, by age as the newest or else as the @oldest. */
void page_heap_list(struct page_heap *heap, struct run *run, bool oldest);
/* The same after merging it with its free neighbours. */
void page_heap_merge(struct page_heap *heap, struct run *run, bool oldest);
/* Makes a listed run loose. */
void page_heap_unlist(struct page_heap *heap, struct run *run);
/* A loose run for pages that are in none, and are not yet counted as kept. */
struct run *page_heap_describe(struct page_heap *heap, struct chunk *chunk, size_t page,
			       size_t pages);
/* Cuts a run after @pages, and returns the rest, loose. A loose run's counts are shared out. */
struct run *page_heap_split(struct run *run, size_t pages);
/* Changes the state of some pages of a loose run. */
void page_heap_mark(struct page_heap *heap, struct run *run, size_t page, size_t pages,
		    enum page_state state);

/* Counts a loose run as active. Returns how many of its pages had been kept. */
size_t page_heap_activate(struct page_heap *heap, struct run *run);
/* Turns an active run into a dirty free one. */
void page_heap_release(struct page_heap *heap, struct run *run);
/* Adds a run that has just been given its kind to the counts for that, or with -1 takes it out. */
void page_heap_count(struct page_heap *heap, const struct run *run, int sign);
/* After the credit has changed. */
void page_heap_update_totals(struct page_heap *heap);

#endif
