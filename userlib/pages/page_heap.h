/* SPDX-License-Identifier: MIT */
/*
 * An arena's free pages and their accounts, shared by take.c, which hands them out, and release.c,
 * which gives them back. Free runs are always merged with their free neighbours, whatever the
 * state of their pages.
 *
 * After a fork, repair.c rebuilds all this from the descriptors of the runs in use. So such a
 * descriptor is right at every moment: its kind is set last, and cleared first.
 */
#ifndef PAGES_PAGE_HEAP_H
#define PAGES_PAGE_HEAP_H

#include "base/backlog.h"
#include "pages/density.h"
#include "pages/free_runs.h"
#include "pages/marks.h"
#include "pages/source.h"

/* For the kept pages of one stage: as many as sit out a whole tick move on to the next. */
struct decay {
	size_t unused; /* the fewest that were kept since the last tick */
	size_t due; /* found unused, and not yet given back */
	u64 ticked_ms; /* belongs to the caller of purge_tick() */
	u32 own_ms;
};

/* A step of an array library has a few temporaries; so may each of a few threads. */
#define NR_SPARES 16

/* The mapping of a freed huge block. Vacant while it has no pages. */
struct spare {
	char *start;
	size_t pages;
};

/* Counts are in pages, and may be read without the lock. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off read-only lines */
struct page_heap {
	struct source *source; /* NULL while the arena is vacant */
	struct batch_pool *batches;
	bool has_own_decay; /* so that the options dirty_decay and lazy_decay do not apply */

	struct lock lock __cacheline_aligned;
	u64 backlog; /* runs that were freed while the lock was stalled */
	struct page_counts counts, reported; /* the second is this heap's part of the demand */
	size_t freed, freed_reported, fresh, fresh_reported; /* ever; the fresh ones were clean */
	size_t large_bytes, large_runs; /* the first counts usable bytes */
	size_t resident_runs;
	struct list by_age[NR_STAGES]; /* runs with such pages, least recently freed first */
	struct decay decay[NR_STAGES];
	/* The rest of the latest huge page: active, zero, and only for blocks that will be written. */
	struct run *step_rest;
	bool step_rest_used; /* since the last tick */
	size_t backlog_pages;
	size_t huge_bytes, huge_blocks;
	size_t borrowers; /* live huge blocks that began on a spare, or with huge pages */
	struct density density[NR_SAMPLED_KINDS];
	size_t spare_pages; /* these count as dirty too */
	struct spare spares[NR_SPARES];

	struct lock grow_lock;
	struct lock purge_lock;
	struct run *purging; /* off the lists while the kernel works on it */
	struct chunk *growing;

	struct free_runs resident; /* with dirty or lazy pages, and so preferred */
	struct free_runs clean;
};

/* With a lock that was orphaned. */
__cold void page_heap_repair(void *heap);

/* Unless @may_sleep, gives up on a lock that is stalled. */
static inline enum lock_outcome page_heap_lock_or_give_up(struct page_heap *heap, bool may_sleep)
{
	enum lock_outcome outcome = lock_or_give_up(&heap->lock, RANK_PAGES, may_sleep);

	if (unlikely(outcome == LOCK_ORPHANED))
		page_heap_repair(heap);
	return outcome;
}

static inline enum lock_outcome page_heap_lock(struct page_heap *heap)
{
	return page_heap_lock_or_give_up(heap, true);
}

/* Also frees the runs that were left for the holder. */
void page_heap_unlock(struct page_heap *heap);
/* Leaves runs that are in use for the lock's holder to free. False if too much waits already. */
bool page_heap_defer(struct page_heap *heap, struct run **runs, size_t count);

/* The rest need the lock. */

/* Forgets every chunk, and all that was counted in them. The spares stay. */
void page_heap_forget(struct page_heap *heap);

/* Lists a loose run that has no free neighbour, by age as the newest or else as the @oldest. */
void page_heap_list(struct page_heap *heap, struct run *run, bool oldest);
/* The same after merging it with its free neighbours. */
void page_heap_merge(struct page_heap *heap, struct run *run, bool oldest);
/* Makes a listed run loose. */
void page_heap_unlist(struct page_heap *heap, struct run *run);
/* A loose run for pages that are in none, and are not yet counted as kept. */
struct run *page_heap_describe(struct page_heap *heap, struct chunk *chunk, size_t page,
			       size_t pages);
/* Frees the new pages from @first to the end of a chunk. */
void page_heap_add(struct page_heap *heap, struct chunk *chunk, size_t first);
/* Cuts a run after @pages, and returns the rest, loose. A loose run's counts are shared out. */
struct run *page_heap_split(struct run *run, size_t pages);
/* Changes the state of some pages of a loose run. */
void page_heap_mark(struct page_heap *heap, struct run *run, size_t page, size_t pages,
		    enum page_state state);

/* Gives a spare a new length, or with 0 vacates it. */
void page_heap_set_spare(struct page_heap *heap, struct spare *spare, size_t pages);

/* Counts a loose run as active. Returns how many of its pages had been kept. */
size_t page_heap_activate(struct page_heap *heap, struct run *run);
/* Makes an active run loose and dirty. */
void page_heap_deactivate(struct page_heap *heap, struct run *run);
/* The same, and lists it. */
void page_heap_release(struct page_heap *heap, struct run *run);

/* Counts a run that has just been given its kind, or with -1 one that is about to lose it. */
static inline void page_heap_count(struct page_heap *heap, const struct run *run, int sign)
{
	if (run->kind != RUN_LARGE)
		return;
	counter_add(heap->large_bytes, (ptrdiff_t)sign * run->size);
	counter_add(heap->large_runs, (ptrdiff_t)sign);
}

#endif
