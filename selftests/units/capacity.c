// SPDX-License-Identifier: MIT
/* The rules for how much a cache holds, on a made-up clock and with no block in any stack. */
#include "cache/capacity.h"
#include "cache/table.h"
#include "fixture.h"

static u64 clock_now_ms, ms_per_read;

static u64 read_clock(void)
{
	return clock_now_ms += ms_per_read;
}

static struct surroundings around = { .clock_ms = read_clock };

static struct cache *new_cache(void)
{
	static unsigned int id = 1000;

	ensure_initialized();
	return cache_get(id++);
}

/* Returns the size of the batch. */
static size_t miss(struct cache *cache, size_t size, bool overflow)
{
	unsigned int class = size > SMALL_MAX ? medium_class(size) : size_to_class(size);

	cache_lock(cache);
	capacity_adapt(cache, class, overflow, &around);
	cache_unlock(cache);
	return overflow ? capacity_flush(cache, class) : capacity_refill(cache, class);
}

/* A program that takes more blocks than any budget holds, frees them, and starts again. */
static void cycle(struct cache *cache, int rounds)
{
	while (rounds--)
		for (int i = 0; i < 16; i++)
			miss(cache, 64 * KiB, i >= 8);
}

static void sweep(struct cache *cache, bool busy)
{
	cache->refills += busy;
	cache_lock(cache);
	capacity_sweep(cache);
	cache_unlock(cache);
}

TEST(a_miss_doubles_the_capacity_within_the_first_budget)
{
	struct cache *cache = new_cache();

	for (size_t bytes = 2 * KiB; bytes <= 4 * MiB; bytes *= 2) {
		miss(cache, 2 * KiB, false);
		check_eq(cache->capacity, min_size(bytes, 512 * KiB));
	}
}

TEST(one_class_may_have_the_whole_budget, .conf = "cache_budget:4M")
{
	struct cache *cache = new_cache();

	ms_per_read = 1;
	cycle(cache, 800);
	check_eq(cache->budget, 4 * MiB);
	check_eq(cache->capacity, 4 * MiB);
}

TEST(rare_overflows_earn_nothing)
{
	struct cache *cache = new_cache();

	ms_per_read = 8;
	cycle(cache, 2000);
	check_eq(cache->budget, 512 * KiB);
}

TEST(building_and_freeing_in_bulk_earns_nothing)
{
	struct cache *cache = new_cache();

	for (int i = 0; i < 20000; i++)
		miss(cache, 8 * KiB, i >= 10000);
	check_eq(cache->budget, 512 * KiB);
}

TEST(batches_grow_with_a_streak)
{
	struct cache *cache = new_cache();

	for (int i = 0; i < 20; i++)
		miss(cache, 8 * KiB, i % 2);
	for (size_t blocks = 2; blocks <= 64; blocks *= 2)
		check_eq(miss(cache, 8 * KiB, false), min_size(blocks, 32));
}

TEST(a_stack_that_only_overflows_keeps_one_batch_and_flushes_it_whole)
{
	struct cache *cache = new_cache();

	for (int i = 0; i < 16; i++)
		miss(cache, 16, true);
	check_eq(miss(cache, 16, true), 128);
	check_eq(cache->capacity, 128 * 16);
}

TEST(a_starved_class_gets_room_without_a_sweep)
{
	struct cache *cache = new_cache();

	for (int i = 0; i < 10; i++)
		miss(cache, 32 * KiB, false);
	for (int i = 0; i < 2100; i++)
		miss(cache, 4 * KiB, false);
	check(capacity_of(&cache->stacks[size_to_class(4 * KiB)]) >= 32, "it is still starved");
}

TEST(sweeps_halve_a_busy_cache_and_empty_a_quiet_one, .conf = "cache_budget:8M")
{
	struct cache *cache = new_cache();

	ms_per_read = 1;
	cycle(cache, 800);
	check_eq(cache->budget, 8 * MiB);
	sweep(cache, true);
	check_eq(cache->budget, 4 * MiB);
	check_eq(cache->capacity, 4 * MiB);
	sweep(cache, false);
	check_eq(cache->capacity, 0);
	check_eq(budgets.bytes, 0);
}

TEST(a_cache_has_24_mib_until_another_wants_its_share)
{
	struct cache *first = new_cache(), *second = new_cache();

	ms_per_read = 1;
	cycle(first, 2000);
	check_eq(first->budget, 24 * MiB);
	cycle(second, 2000);
	cycle(first, 2000);
	check_eq(first->budget + second->budget, 8 * MiB);
}

static size_t total_of_64_busy_caches(size_t heap_bytes)
{
	struct cache *caches[64];
	size_t total = 0;

	around.heap_bytes = heap_bytes;
	ms_per_read = 1;
	for (int i = 0; i < 64; i++)
		cycle(caches[i] = new_cache(), 800);
	for (int i = 0; i < 64; i++) {
		cycle(caches[i], 800);
		total += caches[i]->capacity;
	}
	return total;
}

TEST(many_caches_share_8_mib_in_a_small_heap)
{
	check_eq(total_of_64_busy_caches(0), 8 * MiB);
}

TEST(and_a_quarter_of_a_large_one)
{
	check_eq(total_of_64_busy_caches(224 * MiB), 64 * MiB);
}
