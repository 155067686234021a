/* SPDX-License-Identifier: MIT */
/*
 * Transparent huge pages. Chunks are mapped with MADV_NOHUGEPAGE, and ask for huge pages one step
 * at a time. None of these is called under a page heap's lock.
 */
#ifndef PAGES_THP_H
#define PAGES_THP_H

#include "base/os.h"
#include "pages/demand.h"

/* For each page heap. From here on, a huge page that stays half empty is a small share. */
#define HUGE_PAGES_FROM PAGES(12 * MiB)

static inline bool thp_is_possible(const struct page_heap *heap)
{
	return option(huge_pages) != TRISTATE_OFF && heap->source->has_huge_pages &&
	       os_page_size == PAGE_BYTES && !option(check);
}

/* By the user, or by the host: there glibc would give them to a block that is long enough. */
static inline bool thp_is_asked_for(size_t pages)
{
	return option(huge_pages) == TRISTATE_ON || (os_huge_pages_always && pages >= STEP_PAGES);
}

/* A block that fills a step needs no large heap. What a worker has inherited does not count. */
static inline bool thp_suits_heap(const struct page_heap *heap, size_t pages)
{
	size_t active = READ_ONCE(heap->counts.active);

	if (pages >= STEP_PAGES)
		return true;
	if (demand_is_worker())
		return active >= HUGE_PAGES_FROM + READ_ONCE(demand.inherited);
	return active >= HUGE_PAGES_FROM ||
	       READ_ONCE(demand.peak) >= HUGE_PAGES_FROM * READ_ONCE(demand_settings.heaps);
}

/* Whether fresh pages for a request of @pages should be huge ones. */
static inline bool thp_wanted(const struct page_heap *heap, enum density_kind kind, size_t pages)
{
	if (!thp_is_possible(heap) || READ_ONCE(demand_settings.pressure))
		return false;
	return thp_is_asked_for(pages) ||
	       (density_covers(heap->density, kind, pages) && thp_suits_heap(heap, pages));
}

/* A bit for each step that some of these pages lie in. */
static inline u16 steps_of(size_t page, size_t pages)
{
	return (2U << (page + pages - 1) / STEP_PAGES) - (1U << page / STEP_PAGES);
}

static inline bool thp_may_hold(const struct chunk *chunk, size_t page, size_t pages)
{
	return READ_ONCE(chunk->huge_steps) & steps_of(page, pages);
}

/* For clean steps that lie within one block: each becomes a huge page when it is first written. */
void thp_advise(struct chunk *chunk, u16 steps);
/* For a range that is losing its advice anyway. Its addresses may then be anybody's. */
void thp_forget(const char *start, size_t size);
/* Ends the advice that has lasted since the last call. Returns whether to call again. */
bool thp_tick(bool due);

/* For a clean step that blocks will share: faults it in now. @page lies in it, and is the caller's. */
void thp_populate(struct chunk *chunk, size_t page);
/* Before these pages are given to the kernel, and after they have been discarded. */
void thp_withdraw(struct chunk *chunk, size_t page, size_t pages, bool lazily);
void thp_renew(struct chunk *chunk, size_t page, size_t pages);

#endif
