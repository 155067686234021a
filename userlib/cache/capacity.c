// SPDX-License-Identifier: MIT
#include "cache/capacity.h"
#include "pages/demand.h"

/*
 * Two batches and a little: each cached block may keep a page from being freed. Within these, every
 * stack's positions fit in 16 bits. It is not a power of two, or the stacks would all start in the
 * same sets of the CPU's cache.
 */
#define STACK_MAX_BLOCKS 264
#define STACK_MAX_BYTES (8 * MiB)
#define STACK_FIRST_BYTES (2 * KiB)
/* This much is enough to move blocks in batches. It bounds a refill, and a stack that is not reused. */
#define BATCHING_BYTES (32 * KiB)

/* The least budget, and that of a worker, which may keep it for good beside a hundred others. */
#define BUDGET_MIN (256 * KiB)
/* Other processes' caches share this part of cache_budget and this part of the heap. */
#define BUDGET_OPTION_SHARE 16
#define BUDGET_HEAP_SHARE 24
/* Only a helper is sure to sweep them after the heap has shrunk, so without one they stop here. */
#define UNATTENDED_OPTION_SHARE 6
/* Each cut costs a flush and a look at every stack, so only one refusal in so many leads to one. */
#define REFUSALS_PER_CUT 64

static size_t caches_in_use __cacheline_aligned;

static size_t blocks_in(size_t bytes, unsigned int class)
{
	return bytes / class_size(class);
}

size_t capacity_max(unsigned int class)
{
	if (class_size(class) > option(cache_max_size))
		return 0;
	return min_size(STACK_MAX_BLOCKS, blocks_in(STACK_MAX_BYTES, class));
}

size_t capacity_budget(void)
{
	size_t shared = option(cache_budget) / BUDGET_OPTION_SHARE +
			demand_active() * PAGE_BYTES / BUDGET_HEAP_SHARE;

	if (!demand_attended())
		shared = min_size(shared, option(cache_budget) / UNATTENDED_OPTION_SHARE);
	if (demand_is_worker() || READ_ONCE(demand_settings.pressure))
		shared = 0;
	shared /= READ_ONCE(caches_in_use) ?: 1;
	return min_size(max_size(shared, BUDGET_MIN), option(cache_budget));
}

size_t capacity_refill(const struct cache *cache, unsigned int class)
{
	size_t half = min_size(capacity_of(&cache->stacks[class]) / 2, BATCH_MAX);

	return min_size(half, blocks_in(BATCHING_BYTES, class)) ?: 1;
}

static void set_total(struct cache *cache, size_t bytes)
{
	if (!bytes != !cache->capacity)
		__atomic_add_fetch(&caches_in_use, bytes ? 1 : -1, __ATOMIC_RELAXED);
	WRITE_ONCE(cache->capacity, bytes);
}

void capacity_set(struct cache *cache, unsigned int class, size_t blocks)
{
	struct stack *stack = &cache->stacks[class];

	assert_locked(&cache->lock, RANK_CACHE);
	ASSERT(blocks <= capacity_max(class));
	set_total(cache, cache->capacity + (blocks - capacity_of(stack)) * class_size(class));
	if (blocks < capacity_of(stack))
		WRITE_ONCE(cache->overfull, true);
	WRITE_ONCE(stack->limit, stack->bottom + blocks);
}

void capacity_recount(struct cache *cache)
{
	size_t bytes = 0;

	for_each_stack(class)
		bytes += capacity_of(&cache->stacks[class]) * class_size(class);
	set_total(cache, bytes);
}

static void cut_next_stack(struct cache *cache)
{
	unsigned int class = cache->next_to_cut;

	do
		class = class % (NR_STACKS - 1) + 1;
	while (cache->capacity && !capacity_of(&cache->stacks[class]));
	cache->next_to_cut = class;
	capacity_set(cache, class, capacity_of(&cache->stacks[class]) * 3 / 4);
}

size_t capacity_wanted(struct cache *cache, unsigned int class, bool overflow)
{
	size_t now = capacity_of(&cache->stacks[class]);
	size_t first = blocks_in(STACK_FIRST_BYTES, class) ?: 1;
	size_t doubled = min_size(now ? 2 * now : first, capacity_max(class));
	bool empty_after_overflow = !overflow && READ_ONCE(cache->overflowed[class]);

	WRITE_ONCE(cache->overflowed[class], overflow);
	if (empty_after_overflow)
		return doubled;
	return min_size(doubled, max_size(now, blocks_in(BATCHING_BYTES, class)));
}

void capacity_adapt(struct cache *cache, unsigned int class, size_t wanted, size_t budget)
{
	size_t affordable;

	while (cache->capacity > budget)
		cut_next_stack(cache);
	affordable =
		capacity_of(&cache->stacks[class]) + blocks_in(budget - cache->capacity, class);
	capacity_set(cache, class, min_size(wanted, affordable));
	if (wanted > affordable && ++cache->refusals % REFUSALS_PER_CUT == 0)
		cut_next_stack(cache);
}

/* The fast path counts nothing, so "unused" is a guess; a wrong one costs a refill. */
bool capacity_sweep(struct cache *cache)
{
	size_t misses = READ_ONCE(cache->refills) + READ_ONCE(cache->flushes);
	bool quiet = misses == cache->misses_at_sweep;

	cache->misses_at_sweep = misses;
	for_each_stack(class) {
		struct stack *stack = &cache->stacks[class];
		u16 top = READ_ONCE(stack->top);
		bool unused = top == cache->tops_at_sweep[class] && (quiet || top != stack->bottom);

		cache->tops_at_sweep[class] = top;
		capacity_set(cache, class, unused ? 0 : capacity_of(stack) / 2);
	}
	return quiet;
}

void capacity_clear(struct cache *cache)
{
	for_each_stack(class)
		capacity_set(cache, class, 0);
}
