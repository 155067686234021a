// SPDX-License-Identifier: MIT
/*
 * Taking blocks out of other CPUs' caches. Close the cache, so that sequences which start later
 * miss it. Fence, which restarts those under way and shows us what the others committed. The
 * stacks are then ours until the cache is opened again. One fence serves all caches.
 */
#include "base/backlog.h"
#include "cache/fence.h"
#include "cache/locked.h"
#include "cache/table.h"

/* Less than BATCH_MAX, since a drain near the limit starts deep in the stack of a call of malloc. */
#define DRAIN_BATCH 48

static struct lock drain_lock;

bool caches_fence(void)
{
	/* Pairs with the barrier in attach_thread(). */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return cache_mode == CACHE_FALLBACK || !process_threaded() || fence_all_threads();
}

static bool has_excess(const struct cache *cache)
{
	for_each_stack(class)
		if (stack_excess(&cache->stacks[class]))
			return true;
	return false;
}

static void free_excess(struct cache *cache)
{
	void *blocks[DRAIN_BATCH];

	for_each_stack(class) {
		size_t excess;

		while ((excess = min_size(stack_excess(&cache->stacks[class]), DRAIN_BATCH)))
			free_to_arenas(class, blocks,
				       locked_pop_batch(cache, class, blocks, excess));
	}
	WRITE_ONCE(cache->overfull, false);
}

/* @cut lowers a cache's capacities, and says whether its excess should be fetched from here. */
static bool cut_and_drain(bool (*cut)(struct cache *cache), bool may_wait)
{
	bool any = false, fenced;

	process_note_thread();
	if (!lock_if(&drain_lock, RANK_DRAIN, may_wait))
		return false;
	for_each_cache(cache) {
		cache->draining = false;
		if (!(may_wait ? cache_lock(cache) : cache_trylock(cache)))
			continue;
		cache->draining = cut(cache) && has_excess(cache);
		if (!cache->draining) {
			cache_unlock(cache);
			continue;
		}
		any = true;
		cache_close(cache);
	}
	fenced = any && caches_fence();
	for_each_cache(cache) {
		if (!cache->draining)
			continue;
		if (fenced)
			free_excess(cache);
		cache->draining = false;
		cache_open(cache);
		cache_unlock(cache);
	}
	unlock(&drain_lock, RANK_DRAIN);
	return true;
}

bool caches_sweep(void)
{
	cut_and_drain(capacity_sweep, false);
	for_each_cache(cache)
		if (READ_ONCE(cache->capacity))
			return true;
	return false;
}

static bool cut_to_nothing(struct cache *cache)
{
	capacity_clear(cache);
	return true;
}

bool caches_drain(bool may_wait)
{
	return cut_and_drain(cut_to_nothing, may_wait);
}
