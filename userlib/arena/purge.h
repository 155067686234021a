/* SPDX-License-Identifier: MIT */
/* Giving free pages back to the kernel: by age, above a cap, or all at once. */
#ifndef ARENA_PURGE_H
#define ARENA_PURGE_H

#include "arena/page_heap.h"
#include "options/options.h"

#define DIRTY_FLOOR_PAGES (4 * MiB >> PAGE_SHIFT)

/* While set, arenas keep next to no dirty pages and ask for no huge ones. */
extern __hidden bool purge_under_pressure;
void purge_set_pressure(bool near_limit);

static inline size_t purge_dirty_cap(const struct page_heap *heap)
{
	if (unlikely(READ_ONCE(purge_under_pressure)))
		return DIRTY_FLOOR_PAGES / 16;
	return DIRTY_FLOOR_PAGES + heap->active * option(dirty_ratio) / 100 + heap->credit;
}

/*
 * The cap while the heap is taking clean pages, which is when its peak is set. Idle pages that did
 * not fit are then mostly waste, unless the program recycles pages fast.
 */
static inline size_t purge_growth_cap(const struct page_heap *heap)
{
	return DIRTY_FLOOR_PAGES + heap->active * option(dirty_ratio) / 1600 + heap->reused / 32;
}

/* Clean pages are being made resident. If the cap has just purged as many, it was too low. */
static inline void purge_note_faults(struct page_heap *heap, size_t pages)
{
	size_t refaults = min_size(pages, heap->capped);

	heap->capped -= refaults;
	heap->credit += refaults + refaults / 4;
}

/* These do nothing if another thread is purging the arena. */
void purge_to_cap(struct arena *arena);
void purge_for_growth(struct arena *arena);

/*
 * One tick of a clock. A page moves on at the second tick that finds it unused: a dirty one to
 * MADV_FREE if @lazily, else straight to MADV_DONTNEED, as a lazy one does.
 */
void purge_tick_dirty(struct arena *arena, bool lazily);
void purge_tick_lazy(struct arena *arena);

#define PURGE_NOTHING_KEPT UINT64_MAX

/* Whether a helper thread calls purge_tick(). A child of fork() starts out without. */
void purge_set_attended(bool attended);

/*
 * Gives back what is due in every arena. Returns the milliseconds until it should be called again,
 * or PURGE_NOTHING_KEPT if that can wait until more is freed. One caller at a time.
 */
u64 purge_tick(u64 now_ms);

/* Gives back every free page, and every empty chunk. Returns whether there was anything. */
bool purge_all(struct arena *arena);

#endif
