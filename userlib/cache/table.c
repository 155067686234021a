// SPDX-License-Identifier: MIT
#include "arena/reserve.h"
#include "arena/runs.h"
#include "base/meta.h"
#include "cache/capacity.h"
#include "cache/table.h"

struct cache *caches_by_id[MAX_CPUS] __sparse;
struct cache *cache_list;

/* Places the stacks, if there is a cache, and returns the bytes that one needs. */
static size_t lay_out(struct cache *cache)
{
	size_t position = offsetof(struct cache, slots) / sizeof(void *);

	for_each_stack(class) {
		if (cache)
			cache->stacks[class] = (struct stack){ .top = position,
							       .limit = position,
							       .bottom = position };
		position += 1 + capacity_max(class);
	}
	ASSERT(position <= UINT16_MAX);
	return position * sizeof(void *);
}

struct cache *cache_create(unsigned int id)
{
	size_t size = lay_out(NULL);
	struct run *run = reserve_take(size);
	struct cache *cache = run ? (void *)run_address(run) : meta_alloc(size), *existing = NULL;

	if (!cache)
		return NULL;
	lay_out(cache);
	cache->id = id;
	cache->open_for = CACHE_KEY(id, id) | CACHE_CLOSED;
	if (!__atomic_compare_exchange_n(&caches_by_id[id], &existing, cache, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
		if (run)
			runs_free(&run, 1);
		else
			meta_free(cache, size);
		return existing;
	}
	cache->next = READ_ONCE(cache_list);
	while (!__atomic_compare_exchange_n(&cache_list, &cache->next, cache, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
		;
	return cache;
}

void cache_open(struct cache *cache)
{
	assert_locked(&cache->lock, RANK_CACHE);
	/* Pairs with the load that a sequence begins with. */
	__atomic_and_fetch(&cache->open_for, ~CACHE_CLOSED, __ATOMIC_RELEASE);
}

void cache_close(struct cache *cache)
{
	assert_locked(&cache->lock, RANK_CACHE);
	__atomic_or_fetch(&cache->open_for, CACHE_CLOSED, __ATOMIC_RELAXED);
}

/*
 * A stack is valid at every moment, as blocks leave it before they go elsewhere. So after a fork
 * only the sum needs repair. A new cache, or one whose drainer is gone, is opened here.
 */
static bool took_lock(struct cache *cache, enum lock_outcome outcome)
{
	if (outcome == LOCK_BUSY)
		return false;
	if (unlikely(outcome == LOCK_ORPHANED))
		capacity_recount(cache);
	if (unlikely(!cache_is_open(cache)))
		cache_open(cache);
	return true;
}

bool cache_trylock(struct cache *cache)
{
	return took_lock(cache, trylock(&cache->lock, RANK_CACHE));
}

bool cache_lock(struct cache *cache)
{
	return took_lock(cache, lock_by_polling(&cache->lock, RANK_CACHE));
}

void cache_unlock(struct cache *cache)
{
	unlock_polled(&cache->lock, RANK_CACHE);
}
