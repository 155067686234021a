/* SPDX-License-Identifier: MIT */
/* Carries out the decisions of pages/retention.h. Callers hold none of an arena's locks. */
#ifndef ARENA_PURGE_H
#define ARENA_PURGE_H

#include "arena/arena.h"
#include "pages/demand.h"

static inline u64 purge_decay_ms(const struct arena *arena, enum stage stage)
{
	if (unlikely(READ_ONCE(arena->pages.has_own_decay)))
		return READ_ONCE(arena->pages.decay[stage].own_ms);
	return stage == STAGE_DIRTY ? option(dirty_decay) : option(lazy_decay);
}

/* From then on, neither of the arena's times follows the options. */
void purge_set_decay(struct arena *arena, enum stage stage, u32 ms);

/* Gives back what the process may not keep, as far as the caller's own @pages pay for. */
void purge_review(struct arena *arena, size_t pages);

/* How far an arena's kept pages may move before the process must know. */
static inline size_t purge_drift(const struct arena *arena)
{
	size_t heaps = READ_ONCE(demand_settings.heaps);
	size_t drift = demand_attended() ? STEP_PAGES : RETENTION_FLOOR / heaps;

	if (unlikely(!option(dirty_ratio) || !purge_decay_ms(arena, STAGE_DIRTY) ||
		     READ_ONCE(demand_settings.pressure)))
		return 0;
	return unlikely(option(dirty_max)) ? min_size(drift, PAGES(option(dirty_max)) / 4 / heaps) :
					     drift;
}

/* After a call that has taken or freed @pages, or may have freed what others left to it. */
static inline void purge_if_due(struct arena *arena, size_t pages)
{
	if (demand_is_stale(&arena->pages, purge_drift(arena)))
		purge_review(arena, pages);
}

/* Cuts what a helper let the process keep down to the bound, once it has left. */
void purge_bound(void);
void purge_after_fork_in_child(void);

#define PURGE_NOTHING_KEPT UINT64_MAX

/*
 * Gives back what is due in every arena; without a helper, only a part of it at a time. Returns the
 * milliseconds until it should be called again, or PURGE_NOTHING_KEPT if that can wait until more is
 * freed. One caller at a time.
 */
u64 purge_tick(u64 now_ms);

#define PURGE_BUSY SIZE_MAX

/* Gives back every free page and empty chunk. Returns the pages, or unless @may_wait PURGE_BUSY. */
size_t purge_all(struct arena *arena, bool may_wait);

#endif
