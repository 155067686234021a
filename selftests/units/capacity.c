// SPDX-License-Identifier: GPL-2.0
/* The rule for how much a cache holds, with no block in any stack. */
#include "cache/capacity.h"
#include "cache/table.h"
#include "fixture.h"

static struct cache *new_cache(void)
{
	static unsigned int id = 1000;

	ensure_initialized();
	return cache_get(id++);
}

static unsigned int class_of(size_t size)
{
	return size > SMALL_MAX ? medium_class(size) : size_to_class(size);
}

static void miss_once(struct cache *cache, size_t size, bool overflow)
{
	size_t wanted = capacity_wanted(cache, class_of(size), overflow);

	cache_lock(cache);
	capacity_adapt(cache, class_of(size), wanted, capacity_budget());
	cache_unlock(cache);
}

/* So many @times, the stack overflows and then runs empty. */
static void miss(struct cache *cache, size_t size, int times)
{
	while (times--) {
		miss_once(cache, size, true);
		miss_once(cache, size, false);
	}
}

static size_t blocks_allowed(const struct cache *cache, size_t size)
{
	return capacity_of(&cache->stacks[class_of(size)]);
}

static void sweep(struct cache *cache, bool busy)
{
	cache->refills += busy;
	cache_lock(cache);
	capacity_sweep(cache);
	cache_unlock(cache);
}

static void pretend_heap(size_t bytes)
{
	demand_set_attended(true);
	demand.counts.active = PAGES(bytes);
}

TEST(running_empty_after_an_overflow_doubles_the_capacity_within_the_budget)
{
	struct cache *cache = new_cache();

	for (size_t bytes = 64 * KiB; bytes <= 8 * MiB; bytes *= 2) {
		miss(cache, 64 * KiB, 1);
		check_eq(cache->capacity, min_size(bytes, 1536 * KiB));
	}
}

TEST(misses_in_one_direction_stop_at_32_kib)
{
	struct cache *cache = new_cache();

	for (size_t bytes = 2 * KiB; bytes <= MiB; bytes *= 2) {
		miss_once(cache, KiB, false);
		check_eq(cache->capacity, min_size(bytes, 32 * KiB));
	}
	for (int i = 0; i < 100; i++) {
		miss_once(cache, KiB, true);
		miss_once(cache, 64 * KiB, true);
	}
	check_eq(cache->capacity, 32 * KiB);
}

TEST(a_stack_ends_at_two_batches_or_8_mib)
{
	struct cache *cache = new_cache();

	pretend_heap(GiB);
	miss(cache, 64, 10);
	check_eq(blocks_allowed(cache, 64) / BATCH_MAX, 2);
	miss(cache, 256 * KiB, 10);
	check_eq(blocks_allowed(cache, 256 * KiB), 32);
}

TEST(a_refill_is_half_a_stack_and_at_most_32_kib)
{
	struct cache *cache = new_cache();

	miss(cache, 64, 1);
	check_eq(capacity_refill(cache, class_of(64)), 32);
	miss(cache, 8 * KiB, 10);
	check_eq(capacity_refill(cache, class_of(8 * KiB)), 4);
}

TEST(a_stack_that_is_refused_takes_room_from_the_others)
{
	struct cache *cache = new_cache();

	miss(cache, 32 * KiB, 8);
	miss(cache, 4 * KiB, 20);
	check_eq(blocks_allowed(cache, 4 * KiB), 0);
	miss(cache, 4 * KiB, 20);
	check(blocks_allowed(cache, 4 * KiB) >= 32, "it is still starved");
	check(cache->capacity <= 1536 * KiB, "%zu bytes", cache->capacity);
}

TEST(sweeps_halve_a_busy_cache_and_empty_a_quiet_one)
{
	struct cache *cache = new_cache();

	miss(cache, 32 * KiB, 8);
	sweep(cache, true);
	check_eq(cache->capacity, 768 * KiB);
	sweep(cache, false);
	check_eq(cache->capacity, 0);
}

TEST(the_caches_in_use_share_1536_kib_and_a_24th_of_the_heap)
{
	struct cache *caches[64];

	for (int i = 0; i < 64; i++)
		miss(caches[i] = new_cache(), 64, 1);
	check_eq(capacity_budget(), 256 * KiB);
	pretend_heap(1500 * MiB);
	check_eq(capacity_budget(), MiB);
	for (int i = 4; i < 64; i++) {
		sweep(caches[i], false);
		sweep(caches[i], false);
	}
	check_eq(capacity_budget(), 16 * MiB);
	pretend_heap(4 * GiB);
	check_eq(capacity_budget(), 24 * MiB);
	demand_set_pressure(true);
	check_eq(capacity_budget(), 256 * KiB);
}

TEST(a_cache_shrinks_with_the_heap)
{
	struct cache *cache = new_cache();

	pretend_heap(GiB);
	for (size_t size = 20 * KiB; size <= 32 * KiB; size += 4 * KiB)
		miss(cache, size, 10);
	check(cache->capacity > 20 * MiB, "%zu bytes", cache->capacity);
	pretend_heap(0);
	miss(cache, 64, 1);
	check(cache->capacity <= 1536 * KiB, "%zu bytes", cache->capacity);
}

TEST(without_a_helper_they_stop_at_4_mib_and_in_a_worker_at_256_kib)
{
	pid_t pid;

	new_cache();
	demand.counts.active = PAGES(GiB);
	check_eq(capacity_budget(), 4 * MiB);
	pid = fork();
	if (!pid) {
		check_eq(capacity_budget(), 256 * KiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}
