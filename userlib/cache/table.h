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
void cache_lock(struct cache *cache);
void cache_unlock(struct cache *cache);

static inline bool cache_is_open(const struct cache *cache)
{
	return READ_ONCE(cache->open_for) != CACHE_CLOSED;
}

/* Under the lock. Sequences that have begun may still commit to a closed cache until a fence. */
void cache_open(struct cache *cache);
void cache_close(struct cache *cache);

#endif
