/* SPDX-License-Identifier: MIT */
/*
 * Medium blocks are large blocks that are short enough to cache, in a class for each length. Each
 * has a run of its own, which says whether it is free, so every free of one is checked.
 */
#ifndef CACHE_MEDIUM_H
#define CACHE_MEDIUM_H

#include "arena/runs.h"
#include "cache/cache.h"
#include "pages/poison.h"

/* For a block that has just left a cache. */
static inline void *medium_hand_out(void *block)
{
	WRITE_ONCE(run_of(block)->freed, false);
	return block;
}

/* If @block, which lies in a chunk, is one for the caches, marks it as freed and returns its class. */
static inline unsigned int medium_take_back(void *block)
{
	struct run *run = run_of(block);

	if (!is_large_block(run, block) || !run->medium_class || run->sampled)
		return 0;
	if (unlikely(!large_mark_freed(run)))
		report_double_free(block);
	return run->medium_class;
}

#endif
