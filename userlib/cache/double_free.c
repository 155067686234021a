// SPDX-License-Identifier: MIT
#include "arena/bin.h"
#include "cache/cache.h"
#include "cache/double_free.h"
#include "pages/poison.h"

/*
 * A sequence on another CPU has no barrier between filling a slot and raising the top. So a slot
 * may still show a block that left it long ago, until a fence.
 */
static bool slot_holds(void **slot, const void *block)
{
	return READ_ONCE(*slot) == block && caches_fence() && READ_ONCE(*slot) == block;
}

void check_double_free(unsigned int class, const void *block)
{
	for_each_cache(cache) {
		const struct stack *stack = &cache->stacks[class];

		for (size_t at = load_acquire(stack->top); at > stack->bottom; at--)
			if (slot_holds(cache_slot(cache, at), block))
				report_double_free(block);
	}
	bin_check_live(run_of(block), block);
}
