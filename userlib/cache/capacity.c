// SPDX-License-Identifier: MIT
#include "arena/bin.h"
#include "arena/runs.h"
#include "cache/capacity.h"
#include "pages/demand.h"

/*
 * Within these, every stack's positions fit in 16 bits. The first is not a power of two, or the
 * stacks would all start in the same sets of the CPU's cache.
 */
#define STACK_MAX_BLOCKS 488
/* A block more than the default budget: a cache yields its share only when that refuses a stack. */
#define STACK_MAX_BYTES (24 * MiB + MEDIUM_MAX)
#define STACK_FIRST_BYTES (2 * KiB)

/* A refill hoards no more than this, and twice as much for each earlier one in its streak. */
#define REFILL_FIRST_BYTES (16 * KiB)
#define REFILL_DOUBLINGS_MAX 6
/* So many flushes in a row mean that the program frees in bulk, or for another CPU. */
#define FLUSH_STREAK 16

/* A process without a helper thread may keep this for good, in each of a hundred workers. */
#define BUDGET_FIRST (512 * KiB)
/* A miss takes some 100 ns, so more of them than this in this time are worth a larger budget. */
#define OVERFLOWS_TO_EARN 2048
#define EARNING_WINDOW_MS 8
/* So that one streak of flushes cannot earn a budget by itself. */
#define OVERFLOW_COST_MAX 12
/* With the budget spent, this many misses make room without waiting for a sweep. */
#define DENIALS_TO_REBALANCE 2048

/* All budgets together: this much or a share of cache_budget, and a share of the heap. */
#define POOL_FLOOR (8 * MiB)
#define POOL_BUDGET_SHARE 3
#define POOL_HEAP_SHARE 4

struct budgets budgets __cacheline_aligned;

static size_t blocks_in(size_t bytes, unsigned int class)
{
	return bytes / class_size(class);
}

size_t capacity_max(unsigned int class)
{
	if (class_size(class) > option(cache_max_size))
		return 0;
	return class_is_medium(class) ?
		       min_size(STACK_MAX_BLOCKS, blocks_in(STACK_MAX_BYTES, class)) :
		       STACK_MAX_BLOCKS;
}

static size_t batch_max(unsigned int class)
{
	return class_is_medium(class) ? RUNS_BATCH_MAX : BATCH_MAX;
}

/* Such a stack keeps one batch and flushes all of it: blocks at the bottom would pin their runs. */
static bool only_overflows(const struct cache *cache, unsigned int class)
{
	return READ_ONCE(cache->streaks[class]) >= FLUSH_STREAK;
}

static size_t half_a_stack(const struct cache *cache, unsigned int class)
{
	return min_size(capacity_of(&cache->stacks[class]) / 2, batch_max(class));
}

size_t capacity_refill(struct cache *cache, unsigned int class)
{
	int streak = (int)READ_ONCE(cache->streaks[class]);
	unsigned int doublings = streak < 0 ? -streak : 0;

	WRITE_ONCE(cache->streaks[class], -(int)min_size(doublings + 1, REFILL_DOUBLINGS_MAX));
	return min_size(half_a_stack(cache, class), blocks_in(REFILL_FIRST_BYTES << doublings, class)) ?:
		       1;
}

size_t capacity_flush(struct cache *cache, unsigned int class)
{
	int streak = (int)READ_ONCE(cache->streaks[class]);

	if (streak >= FLUSH_STREAK)
		return batch_max(class);
	WRITE_ONCE(cache->streaks[class], streak < 0 ? 1 : streak + 1);
	return half_a_stack(cache, class) ?: 1;
}

void capacity_set(struct cache *cache, unsigned int class, size_t blocks)
{
	struct stack *stack = &cache->stacks[class];

	assert_locked(&cache->lock, RANK_CACHE);
	ASSERT(blocks <= capacity_max(class));
	counter_add(cache->capacity, (blocks - capacity_of(stack)) * class_size(class));
	if (blocks < capacity_of(stack))
		WRITE_ONCE(cache->overfull, true);
	WRITE_ONCE(stack->limit, stack->bottom + blocks);
}

void capacity_recount(struct cache *cache)
{
	size_t bytes = 0;

	for_each_stack(class)
		bytes += capacity_of(&cache->stacks[class]) * class_size(class);
	WRITE_ONCE(cache->capacity, bytes);
}

static void cut_by_a_quarter(struct cache *cache)
{
	cache->denials = 0;
	for_each_stack(class)
		capacity_set(cache, class, capacity_of(&cache->stacks[class]) * 3 / 4);
}

static void set_budget(struct cache *cache, size_t bytes)
{
	bytes = round_down(bytes, PAGE_BYTES);
	if (bytes == cache->budget)
		return;
	__atomic_add_fetch(&budgets.bytes, bytes - cache->budget, __ATOMIC_RELAXED);
	demand_add_cached((ptrdiff_t)(bytes - cache->budget));
	__atomic_add_fetch(&budgets.caches, (size_t) !!bytes - !!cache->budget, __ATOMIC_RELAXED);
	cache->budget = bytes;
	while (cache->capacity > bytes)
		cut_by_a_quarter(cache);
}

/* The only cache in use keeps its blocks from no other CPU, so it needs no tighter bound. */
static size_t pool_size(size_t other_caches, size_t heap_bytes)
{
	if (!other_caches)
		return option(cache_budget);
	return max_size(POOL_FLOOR, option(cache_budget) / POOL_BUDGET_SHARE) +
	       heap_bytes / POOL_HEAP_SHARE;
}

/* A cache may have what the others leave, and can always claim its share, which they then yield. */
static void ask_for_budget(struct cache *cache, size_t wanted, const struct surroundings *around)
{
	size_t others = less(READ_ONCE(budgets.caches), !!cache->budget);
	size_t pool = pool_size(others, around->heap_bytes), share = pool / (others + 1);
	size_t left = less(pool, less(READ_ONCE(budgets.bytes), cache->budget));

	set_budget(cache, min_size(min_size(wanted, option(cache_budget)), max_size(share, left)));
}

/* In misses: each run that a flush empties goes through the page heap, and back. */
static size_t overflow_cost(const struct cache *cache, unsigned int class)
{
	size_t runs = half_a_stack(cache, class) / (size_classes[class].blocks ?: 1);

	return only_overflows(cache, class) ? 0 : min_size(1 + runs, OVERFLOW_COST_MAX);
}

static void note_denial(struct cache *cache, size_t cost, const struct surroundings *around)
{
	size_t before = cache->budget;

	cache->overflows_denied += cost;
	if (cache->overflows_denied >= OVERFLOWS_TO_EARN) {
		u64 now = around->clock_ms(), elapsed = now - cache->clock_ms;

		cache->overflows_denied = 0;
		cache->clock_ms = now;
		ask_for_budget(cache, elapsed < EARNING_WINDOW_MS ? 2 * before : before, around);
	}
	if (cache->budget > before)
		cache->denials = 0;
	else if (++cache->denials == DENIALS_TO_REBALANCE)
		cut_by_a_quarter(cache);
}

static size_t useful_capacity(const struct cache *cache, unsigned int class, bool overflow)
{
	bool one_batch = overflow && only_overflows(cache, class);

	return min_size(capacity_max(class), one_batch ? batch_max(class) : SIZE_MAX);
}

bool capacity_may_change(const struct cache *cache, unsigned int class, bool overflow)
{
	return capacity_of(&cache->stacks[class]) != useful_capacity(cache, class, overflow);
}

void capacity_adapt(struct cache *cache, unsigned int class, bool overflow,
		    const struct surroundings *around)
{
	size_t now = capacity_of(&cache->stacks[class]);
	size_t wanted = now ? 2 * now : blocks_in(STACK_FIRST_BYTES, class) ?: 1, affordable;

	if (!cache->budget)
		ask_for_budget(cache, BUDGET_FIRST, around);
	affordable = now + blocks_in(less(cache->budget, cache->capacity), class);
	wanted = min_size(wanted, useful_capacity(cache, class, overflow));
	capacity_set(cache, class, min_size(wanted, affordable));
	if (wanted > affordable)
		note_denial(cache, overflow ? overflow_cost(cache, class) : 0, around);
}

/* The fast path counts nothing, so "unused" is a guess; a wrong one costs a refill. */
bool capacity_sweep(struct cache *cache)
{
	size_t misses = READ_ONCE(cache->refills) + READ_ONCE(cache->flushes);
	bool quiet = misses == cache->misses_at_sweep;

	cache->misses_at_sweep = misses;
	cache->denials = 0;
	for_each_stack(class) {
		struct stack *stack = &cache->stacks[class];
		u16 top = READ_ONCE(stack->top);
		bool unused = top == cache->tops_at_sweep[class] && (quiet || top != stack->bottom);

		cache->tops_at_sweep[class] = top;
		capacity_set(cache, class, unused ? 0 : capacity_of(stack) / 2);
	}
	if (cache->capacity)
		set_budget(cache,
			   max_size(cache->budget / 2, min_size(cache->budget, BUDGET_FIRST)));
	else
		set_budget(cache, 0);
	return quiet;
}

void capacity_clear(struct cache *cache)
{
	for_each_stack(class)
		capacity_set(cache, class, 0);
	set_budget(cache, 0);
}
