// SPDX-License-Identifier: MIT
#include "arena/bin.h"
#include "cache/capacity.h"
#include "options/options.h"

#define STACK_MAX_BYTES (512 * KiB)
/* Not a power of two, or the stacks would all start in the same sets of the CPU's cache. */
#define STACK_MAX_BLOCKS 976
#define MEDIUM_STACK_MAX_BYTES MiB
#define STACK_FIRST_BYTES (2 * KiB)
#define REFILL_MAX_BYTES (16 * KiB)
/* With the budget spent, this many misses make room without waiting for a sweep. */
#define DENIALS_TO_REBALANCE 2048

static size_t blocks_in(size_t bytes, unsigned int class)
{
	return bytes * size_classes[class].reciprocal >> 32;
}

size_t capacity_max(unsigned int class)
{
	if (class_size(class) > option(cache_max_size))
		return 0;
	if (class_is_medium(class))
		return blocks_in(MEDIUM_STACK_MAX_BYTES, class);
	return min_size(blocks_in(STACK_MAX_BYTES, class), STACK_MAX_BLOCKS);
}

size_t flush_count(const struct cache *cache, unsigned int class)
{
	if (only_overflows(cache, class))
		return BATCH_MAX;
	return min_size(capacity_of(&cache->stacks[class]) / 2, BATCH_MAX) ?: 1;
}

size_t refill_count(const struct cache *cache, unsigned int class)
{
	return min_size(flush_count(cache, class), blocks_in(REFILL_MAX_BYTES, class)) ?: 1;
}

void capacity_set(struct cache *cache, unsigned int class, size_t blocks)
{
	struct stack *stack = &cache->stacks[class];
	size_t change = (blocks - capacity_of(stack)) * class_size(class);

	assert_locked(&cache->lock, RANK_CACHE);
	ASSERT(blocks <= capacity_max(class));
	counter_add(cache->capacity, change);
	if (class_is_medium(class))
		cache->medium_capacity += change;
	if (blocks < capacity_of(stack))
		WRITE_ONCE(cache->overfull, true);
	WRITE_ONCE(stack->limit, stack->bottom + blocks);
}

void capacity_recount(struct cache *cache)
{
	size_t small = 0, medium = 0;

	for_each_stack(class)
		*(class_is_medium(class) ? &medium : &small) +=
			capacity_of(&cache->stacks[class]) * class_size(class);
	WRITE_ONCE(cache->capacity, small + medium);
	cache->medium_capacity = medium;
}

static size_t useful_capacity(const struct cache *cache, unsigned int class)
{
	return min_size(capacity_max(class), only_overflows(cache, class) ? BATCH_MAX : SIZE_MAX);
}

bool capacity_may_change(const struct cache *cache, unsigned int class)
{
	return capacity_of(&cache->stacks[class]) != useful_capacity(cache, class);
}

/* A few medium blocks could take the whole budget, so together they get half of it at most. */
static size_t bytes_to_spare(const struct cache *cache, unsigned int class)
{
	size_t budget = option(cache_budget), spare = budget - min_size(budget, cache->capacity);

	if (!class_is_medium(class))
		return spare;
	return min_size(spare, budget / 2 - min_size(budget / 2, cache->medium_capacity));
}

void capacity_adapt(struct cache *cache, unsigned int class)
{
	size_t now = capacity_of(&cache->stacks[class]);
	size_t wanted = now ? 2 * now : blocks_in(STACK_FIRST_BYTES, class) ?: 1;
	size_t affordable = now + bytes_to_spare(cache, class) / class_size(class);

	wanted = min_size(wanted, useful_capacity(cache, class));
	capacity_set(cache, class, min_size(wanted, affordable));
	if (wanted <= affordable || ++cache->denials < DENIALS_TO_REBALANCE)
		return;
	cache->denials = 0;
	for_each_stack(other)
		capacity_set(cache, other, capacity_of(&cache->stacks[other]) * 3 / 4);
}
