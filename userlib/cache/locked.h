/* SPDX-License-Identifier: MIT */
/* The operations of rseq.h, for a caller that has a cache to itself: the fallback and the drainer. */
#ifndef CACHE_LOCKED_H
#define CACHE_LOCKED_H

#include "cache/capacity.h"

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

#endif
