/* SPDX-License-Identifier: MIT */
/* The operations of rseq.h, for a caller that has a cache to itself: the fallback and the drainer. */
#ifndef CACHE_LOCKED_H
#define CACHE_LOCKED_H

#include "cache/capacity.h"
#include "cache/rseq.h"

static inline size_t locked_pop_batch(struct cache *cache, size_t class, void **blocks,
				      size_t count)
{
	struct stack *stack = &cache->stacks[class];

	count = min_size(count, stack_depth(stack));
	for (size_t i = 0; i < count; i++)
		blocks[i] = *cache_slot(cache, stack->top - i);
	counter_sub(stack->top, count);
	return count;
}

static inline size_t locked_push_batch(struct cache *cache, size_t class, void **blocks,
				       size_t count)
{
	struct stack *stack = &cache->stacks[class];
	size_t top = stack->top, left = count;

	while (left && top < stack->limit)
		*cache_slot(cache, ++top) = blocks[--left];
	/* The slots first, for the child of a fork. */
	store_release(stack->top, top);
	return count - left;
}

static inline bool locked_pop(struct cache *cache, size_t class, void **block)
{
	struct stack *stack = &cache->stacks[class];

	*block = *cache_slot(cache, stack->top);
	if (likely(*block))
		counter_sub(stack->top, 1);
	return *block;
}

static inline bool locked_push(struct cache *cache, size_t class, void *block)
{
	return locked_push_batch(cache, class, &block, 1);
}

/*
 * The fallback's own quick paths. A thread stays with the cache that it used last, since asking for
 * its CPU may be a system call. The next miss or collision makes it ask.
 */
extern __hidden __tls struct cache *fallback_cache;

static __always_inline bool fallback_pop(size_t class, void **block)
{
	struct cache *cache = fallback_cache;
	bool found;

	if (unlikely(!cache || !quick_trylock(&cache->lock, RANK_CACHE)))
		return false;
	found = locked_pop(cache, class, block);
	unlock_polled(&cache->lock, RANK_CACHE);
	return found;
}

static __always_inline bool fallback_push(size_t class, void *block)
{
	struct cache *cache = fallback_cache;
	bool pushed;

	if (unlikely(!cache || !quick_trylock(&cache->lock, RANK_CACHE)))
		return false;
	pushed = locked_push(cache, class, block);
	unlock_polled(&cache->lock, RANK_CACHE);
	return pushed;
}

#endif
