/* SPDX-License-Identifier: MIT */
/*
 * Transparent huge pages. Chunks are mapped with MADV_NOHUGEPAGE, and ask for huge pages one step
 * at a time. None of these is called under a page heap's lock.
 */
#ifndef PAGES_THP_H
#define PAGES_THP_H

#include "base/os.h"
#include "pages/demand.h"
#include "pages/density.h"

static inline bool thp_is_possible(const struct page_heap *heap)
{
	return option(huge_pages) != TRISTATE_OFF && heap->source->anonymous &&
	       os_page_size == PAGE_BYTES && !option(check);
}

/* Whether fresh pages for a request of @pages should be huge ones. */
static inline bool thp_wanted(const struct page_heap *heap, enum density_kind kind, size_t pages)
{
	if (!thp_is_possible(heap) || READ_ONCE(demand_settings.pressure))
		return false;
	return option(huge_pages) == TRISTATE_ON ||
	       ((READ_ONCE(heap->counts.active) + pages >= HUGE_PAGES_FROM ||
		 READ_ONCE(demand.peak) >= HUGE_PAGES_FROM * READ_ONCE(demand_settings.heaps)) &&
		density_predicts(kind, pages));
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
/* For a clean step that blocks will share: faults it in now. @page lies in it, and is the caller's. */
void thp_populate(struct chunk *chunk, size_t page);
/* Before these pages are given to the kernel. */
void thp_withdraw(struct chunk *chunk, size_t page, size_t pages, bool lazily);

#endif
