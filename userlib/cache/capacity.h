/* SPDX-License-Identifier: MIT */
/*
 * How much each stack may hold. A miss doubles its capacity, within the cache's budget of bytes,
 * and every sweep halves them all, so the budget goes to the classes in use.
 */
#ifndef CACHE_CAPACITY_H
#define CACHE_CAPACITY_H

#include "cache/cache.h"

/* Zero for a class that is not cached. */
size_t capacity_max(unsigned int class);

static inline size_t capacity_of(const struct stack *stack)
{
	return READ_ONCE(stack->limit) - stack->bottom;
}

static inline size_t stack_excess(const struct stack *stack)
{
	size_t top = READ_ONCE(stack->top), limit = READ_ONCE(stack->limit);

	return top > limit ? top - limit : 0;
}

#define OVERFLOW_STREAK 16

/*
 * The program is freeing in bulk, or for another CPU. Such a stack keeps one batch and flushes all
 * of it: blocks left at the bottom would pin runs that are about to empty.
 */
static inline bool only_overflows(const struct cache *cache, unsigned int class)
{
	return READ_ONCE(cache->overflows[class]) >= OVERFLOW_STREAK && !class_is_medium(class);
}

/* Blocks to move on a miss: at least one. */
size_t refill_count(const struct cache *cache, unsigned int class);
size_t flush_count(const struct cache *cache, unsigned int class);

/* Saves taking the lock for capacity_adapt() when that has nothing to do. */
bool capacity_may_change(const struct cache *cache, unsigned int class);

/* These need the lock. Cutting a capacity leaves the excess for the caller to flush. */
void capacity_adapt(struct cache *cache, unsigned int class);
void capacity_set(struct cache *cache, unsigned int class, size_t blocks);
void capacity_recount(struct cache *cache);

#endif
