/* SPDX-License-Identifier: MIT */
/*
 * The rules for how much a cache holds. They take no lock and make no system call of their own.
 *
 *  - A miss doubles that stack's capacity, within the cache's budget of bytes.
 *  - The budget starts small. It doubles, up to cache_budget, while overflows that more room would
 *    have avoided come fast enough to matter.
 *  - Where several caches are in use, their budgets share a pool that grows with the heap.
 *  - A sweep halves the budget and every capacity, and zeroes those that look unused.
 *  - A run of misses in one direction moves larger batches, and a run of flushes keeps only one.
 */
#ifndef CACHE_CAPACITY_H
#define CACHE_CAPACITY_H

#include "cache/cache.h"

/* The sum of all budgets, and how many caches have one. */
extern __hidden struct budgets {
	size_t bytes, caches;
} budgets;

/* What the rules need to know besides the cache. */
struct surroundings {
	size_t heap_bytes;
	u64 (*clock_ms)(void);
};

/* The room in a stack. Zero for a class that is not cached. */
size_t capacity_max(unsigned int class);

static inline size_t capacity_of(const struct stack *stack)
{
	return READ_ONCE(stack->limit) - stack->bottom;
}

static inline size_t stack_excess(const struct stack *stack)
{
	return less(READ_ONCE(stack->top), READ_ONCE(stack->limit));
}

/* Each records a miss, and returns how many blocks to move: at least one. They need no lock. */
size_t capacity_refill(struct cache *cache, unsigned int class);
size_t capacity_flush(struct cache *cache, unsigned int class);

/* Saves taking the lock for capacity_adapt() when that has nothing to do. */
bool capacity_may_change(const struct cache *cache, unsigned int class, bool overflow);

/* These need the lock. Cutting a capacity leaves the excess for the caller to flush. */

void capacity_adapt(struct cache *cache, unsigned int class, bool overflow,
		    const struct surroundings *around);
/* Returns whether the cache has had no miss since the last sweep. */
bool capacity_sweep(struct cache *cache);
void capacity_clear(struct cache *cache);
void capacity_set(struct cache *cache, unsigned int class, size_t blocks);
void capacity_recount(struct cache *cache);

#endif
