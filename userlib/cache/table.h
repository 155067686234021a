/* SPDX-License-Identifier: MIT */
/* Making, locking, opening and closing caches. */
#ifndef CACHE_TABLE_H
#define CACHE_TABLE_H

#include "cache/cache.h"

extern __hidden struct cache *caches_by_id[MAX_CPUS];

struct cache *cache_create(unsigned int id);

/* NULL for lack of memory. */
static inline struct cache *cache_get(unsigned int id)
{
	return load_acquire(caches_by_id[id]) ?: cache_create(id);
}

bool cache_trylock(struct cache *cache);
bool cache_lock(struct cache *cache);
void cache_unlock(struct cache *cache);

static inline bool cache_is_open(const struct cache *cache)
{
	return !(READ_ONCE(cache->open_for) & CACHE_CLOSED);
}

/* Takes no lock, and neither opens nor closes. A key that is lost or stale costs one more miss. */
static inline void cache_set_key(struct cache *cache, u32 key)
{
	u32 old = READ_ONCE(cache->open_for);

	key |= old & CACHE_CLOSED;
	if (unlikely(old != key))
		__atomic_compare_exchange_n(&cache->open_for, &old, key, false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
}

/* Under the lock. Sequences that have begun may still commit to a closed cache until a fence. */
void cache_open(struct cache *cache);
void cache_close(struct cache *cache);

#endif
