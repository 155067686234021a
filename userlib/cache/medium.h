/* SPDX-License-Identifier: MIT */
/*
 * Medium blocks are large blocks that are short enough to cache, in a class for each length. Each
 * has a run of its own, which says whether it is free, so every free of one is checked.
 */
#ifndef CACHE_MEDIUM_H
#define CACHE_MEDIUM_H

#include "arena/arena.h"
#include "arena/poison.h"
#include "arena/runs.h"
#include "cache/cache.h"

static inline bool is_medium_size(size_t size)
{
	return size > SMALL_MAX && size <= MEDIUM_MAX;
}

/* For a block that has just left a cache. */
static inline void *medium_hand_out(void *block)
{
	WRITE_ONCE(run_of(block)->freed, false);
	return block;
}

/*
 * If @block, which lies in a chunk, is one for the caches, marks it as freed and returns its class.
 * Aligned ones are not: they leave a hole that only the page heap can give to the next.
 */
static inline unsigned int medium_take_back(void *block)
{
	struct run *run = run_of(block);

	if (!is_large_block(run, block) || !run->colour || run->sampled ||
	    !is_medium_size(large_pages(run) * PAGE_BYTES) || !chunk_of(block)->arena->cached)
		return 0;
	if (unlikely(!large_mark_freed(run)))
		report_double_free(block);
	return medium_class(large_pages(run));
}

/* Both deal in blocks that are marked as freed. */
size_t medium_from_pages(unsigned int class, void **blocks, size_t count);
void medium_to_pages(void **blocks, size_t count);

#endif
