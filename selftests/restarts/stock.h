/* SPDX-License-Identifier: GPL-2.0 */
/* Putting a stack into a known state. Nothing else in these programs allocates from the library. */
#ifndef SELFTESTS_STOCK_H
#define SELFTESTS_STOCK_H

#include "api/init.h"
#include "arena/placement.h"
#include "options/options.h"
#include "cache/locked.h"
#include "cache/rseq.h"
#include "cache/table.h"
#include "load.h"

#define CLASS 5

/* Once in each thread. */
static inline void attach(void)
{
	ensure_initialized();
	if (!rseq_area() || !rseq_usable())
		skip("rseq is not usable here");
	if (option(rseq) == RSEQ_CID && !cpu_has_mm_cid())
		skip("the kernel has no mm_cid");
	if (option(rseq) == RSEQ_OFF)
		skip("rseq is turned off");
	check(cache_mode != CACHE_FALLBACK, "rseq is usable but not used");
	bin_free_now(CLASS, cache_alloc(CLASS));
	caches_drain(true);
}

static inline void *new_block(void)
{
	void *block;

	check_eq(bin_alloc(arena_choose(), CLASS, 0, &block, 1), 1);
	return block;
}

/* For an empty stack that no thread is using. */
static inline void stock(struct cache *cache, size_t capacity, size_t blocks)
{
	cache_lock(cache);
	capacity_set(cache, CLASS, capacity);
	while (blocks--) {
		void *block = new_block();

		check_eq(locked_push_batch(cache, CLASS, &block, 1), 1);
	}
	cache_unlock(cache);
}

#endif
