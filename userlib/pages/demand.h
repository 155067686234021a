/* SPDX-License-Identifier: MIT */
/*
 * The inputs of retention.h for this process. Each page heap adds its counts to the totals in coarse
 * steps, so that arenas seldom write to a shared line. Nothing here takes a lock.
 */
#ifndef PAGES_DEMAND_H
#define PAGES_DEMAND_H

#include "options/options.h"
#include "pages/page_heap.h"

extern __hidden struct demand demand;

extern __hidden struct demand_settings {
	size_t limit; /* in pages, or 0 if none is known */
	size_t reserve; /* as in struct conditions */
	u32 attended_in; /* the generation of the process that has a helper thread, or 0 */
	bool pressure;
	bool forked;
	unsigned int heaps; /* that are not vacant */
} demand_settings;

void demand_set_limit(size_t bytes);
/* While set, next to no free pages are kept, and no huge pages are asked for. */
void demand_set_pressure(bool near_limit);
/* Whether a helper thread calls purge_tick(). A child of fork() starts out without. */
void demand_set_attended(bool attended);
void demand_set_reserve(size_t bytes);

static inline bool demand_attended(void)
{
	u32 attended_in = READ_ONCE(demand_settings.attended_in);

	return attended_in && attended_in == process_generation();
}

static inline bool demand_is_worker(void)
{
	return demand_settings.forked && !demand_attended();
}

size_t demand_active(void);
/* From the pages in use up to their recent peak. */
size_t demand_gap(void);
/* What the options and the memory limit let the process keep, whatever its demand. */
size_t demand_most_kept(void);

/* Each may be negative. */
void demand_add_heaps(int heaps);
void demand_add_huge(ptrdiff_t bytes);

/* Whether @heap has taken the floor in fresh pages, or its kept ones have moved by @drift. */
static inline bool demand_is_stale(const struct page_heap *heap, size_t drift)
{
	size_t kept = all_kept(&heap->counts), shown = all_kept(&heap->reported);

	return kept > shown + drift || shown > kept + drift ||
	       READ_ONCE(heap->fresh) - READ_ONCE(heap->fresh_reported) >= RETENTION_FLOOR;
}

/* Brings the totals up to date with @heap. Returns the fresh pages that it has taken since. */
size_t demand_report(struct page_heap *heap);
/* A copy of the totals, and what they allow. */
struct allowance demand_allowance(struct demand *copy);
void demand_fade(u64 ticks);

/* In the child of a fork: forgets the totals, for each heap to be added again. */
void demand_restart(void);
void demand_inherit(struct page_heap *heap);

#endif
