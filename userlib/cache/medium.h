/* SPDX-License-Identifier: MIT */
/*
 * Medium blocks are large blocks that are short enough to cache, in a class for each length. They
 * stay off the fast paths, so that every free of one is checked against its run.
 */
#ifndef CACHE_MEDIUM_H
#define CACHE_MEDIUM_H

#include "arena/chunk.h"
#include "arena/poison.h"
#include "cache/cache.h"

static inline bool is_medium_size(size_t size)
{
	return size > SMALL_MAX && size <= MEDIUM_MAX && !option(check);
}

static inline void *medium_alloc(size_t size)
{
	void *block = cache_alloc(medium_class(size_to_pages(size)));

	if (block)
		WRITE_ONCE(run_of(block)->in_cache, false);
	return block;
}

/* @block is a live large block of a medium size, from an arena that serves CPUs. */
static inline void medium_free(void *block)
{
	struct run *run = run_of(block);

	if (__atomic_exchange_n(&run->in_cache, true, __ATOMIC_RELAXED))
		report_double_free(block);
	cache_free(medium_class(run->pages), block);
}

#endif
