/* SPDX-License-Identifier: MIT */
/* What an arena holds, from its counters and without a lock. The pcmalloc command shares this. */
#ifndef STATS_USAGE_H
#define STATS_USAGE_H

#include "arena/arena.h"

/* In bytes, but for the counts at the end. Counters move while they are read. */
struct usage {
	size_t active; /* in runs that are in use */
	size_t small, large; /* of those, in blocks that are given out, to caches too */
	size_t huge;
	size_t dirty, lazy;
	size_t small_blocks, large_blocks, huge_blocks;
	size_t free_runs; /* that have dirty or lazy pages */
};

/* Adds all but the small blocks, and counts the discarded pages of sparse runs as active, which is quicker. */
static inline void usage_add_pages(struct usage *sum, const struct arena *arena)
{
	const struct page_heap *heap = &arena->pages;

	sum->active += READ_ONCE(heap->counts.active) * PAGE_BYTES;
	sum->large += READ_ONCE(heap->large_bytes);
	sum->huge += READ_ONCE(heap->huge_bytes);
	sum->dirty += READ_ONCE(heap->counts.kept[STAGE_DIRTY]) * PAGE_BYTES;
	sum->lazy += READ_ONCE(heap->counts.kept[STAGE_LAZY]) * PAGE_BYTES;
	sum->large_blocks += READ_ONCE(heap->large_runs);
	sum->huge_blocks += READ_ONCE(heap->huge_blocks);
	sum->free_runs += READ_ONCE(heap->resident_runs);
}

/* @shapes is size_classes, or a copy of another process's. */
static inline void usage_add(struct usage *sum, const struct arena *arena,
			     const struct size_class *shapes)
{
	usage_add_pages(sum, arena);
	for_each_class(class) {
		size_t discarded = READ_ONCE(arena->bins[class].discarded_pages) * PAGE_BYTES;
		size_t blocks = READ_ONCE(arena->bins[class].blocks_out);

		sum->active = sub_or_zero(sum->active, discarded);
		sum->small_blocks += blocks;
		sum->small += blocks * shapes[class].size;
	}
}

/* Free, in runs that are in use. */
static inline size_t usage_fragmented(const struct usage *usage)
{
	return sub_or_zero(usage->active, usage->small + usage->large);
}

#endif
