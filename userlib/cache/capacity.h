/* SPDX-License-Identifier: MIT */
/*
 * How much a cache holds. A stack's capacity doubles when it runs empty after it has overflowed,
 * since more room would have saved both misses. A short stack doubles at any miss. All that is within
 * the cache's budget: an equal share of an amount that follows the size of the heap. A stack that is
 * refused takes room from the others in turn. A sweep halves every capacity, and zeroes those that
 * look unused.
 *
 * Nothing here takes a lock or makes a system call.
 */
#ifndef CACHE_CAPACITY_H
#define CACHE_CAPACITY_H

#include "cache/cache.h"

/* The room in a stack. Zero for a class that is not cached. */
size_t capacity_max(unsigned int class);
/* The bytes that each cache may hold now. */
size_t capacity_budget(void);
/* Records a miss, and returns the capacity that the stack should now have. */
size_t capacity_wanted(struct cache *cache, unsigned int class, bool overflow);
/* How many blocks a refill fetches: at least one. */
size_t capacity_refill(const struct cache *cache, unsigned int class);

static inline size_t capacity_of(const struct stack *stack)
{
	return READ_ONCE(stack->limit) - stack->bottom;
}

static inline size_t stack_excess(const struct stack *stack)
{
	return sub_or_zero(READ_ONCE(stack->top), READ_ONCE(stack->limit));
}

/* These need the lock. Cutting a capacity leaves the excess for the caller to flush. */

void capacity_adapt(struct cache *cache, unsigned int class, size_t wanted, size_t budget);
/* Returns whether the cache has had no miss since the last sweep. */
bool capacity_sweep(struct cache *cache);
void capacity_clear(struct cache *cache);
void capacity_set(struct cache *cache, unsigned int class, size_t blocks);
void capacity_recount(struct cache *cache);

#endif
