// SPDX-License-Identifier: GPL-2.0
/* The sequences as the library builds them: their edge cases, and restarts in ordinary use. */
#include "process.h"
#include "stock.h"

#define RESTARTS_WANTED 20

static struct cache *own_cache(size_t capacity)
{
	struct cache *cache;

	check(pin(pthread_self(), sched_getcpu()), "cannot set the affinity");
	attach();
	cache = cache_of_thread();
	stock(cache, capacity, 0);
	return cache;
}

static void check_all_miss(void)
{
	struct stack before = cache_guess->stacks[CLASS];
	void *blocks[] = { new_block(), new_block() };

	check(!rseq_pop(CLASS, &blocks[0]), "a pop found a block");
	check(!rseq_push(CLASS, blocks[1]), "a push found room");
	check_eq(rseq_push_batch(CLASS, blocks, 2), 0);
	check_eq(rseq_pop_batch(CLASS, blocks, 2), 0);
	check(!memcmp(&cache_guess->stacks[CLASS], &before, sizeof(before)),
	      "a closed stack changed");
}

TEST(single_blocks, .conf = "rseq:cpu")
{
	void *a, *b, *popped;

	own_cache(2);
	a = new_block();
	b = new_block();
	check(rseq_push(CLASS, a) && rseq_push(CLASS, b), "a stack with room took no block");
	check(!rseq_push(CLASS, new_block()), "a full stack took a block");
	check(rseq_pop(CLASS, &popped) && popped == b, "the last block in did not come out first");
	check(rseq_pop(CLASS, &popped) && popped == a, "the first block in did not come out last");
	check(!rseq_pop(CLASS, &popped), "an empty stack gave a block");
}

TEST(batches_stop_at_either_bound, .conf = "rseq:cpu")
{
	void *in[6], *out[6] = {};

	own_cache(5);
	for (size_t i = 0; i < ARRAY_SIZE(in); i++)
		in[i] = new_block();
	check_eq(rseq_push_batch(CLASS, in + 4, 2), 2);
	check_eq(rseq_push_batch(CLASS, in, 4), 3);
	check_eq(rseq_push_batch(CLASS, in, 1), 0);
	check_eq(rseq_pop_batch(CLASS, out, 2), 2);
	check(!out[2], "a batch wrote past its count");
	check_eq(rseq_pop_batch(CLASS, out + 2, 4), 3);
	check(!memcmp(out, in + 1, 5 * sizeof(*in)), "the blocks changed their order");
	check_eq(rseq_pop_batch(CLASS, out, 1), 0);
}

TEST(limit_below_top, .conf = "rseq:cpu")
{
	struct cache *cache = own_cache(0);
	void *blocks[4] = { new_block() };

	stock(cache, 3, 3);
	stock(cache, 1, 0);
	check(!rseq_push(CLASS, blocks[0]), "a push went past the limit");
	check_eq(rseq_push_batch(CLASS, blocks, 1), 0);
	check_eq(rseq_pop_batch(CLASS, blocks, 4), 3);
}

TEST(closed_cache_misses, .conf = "rseq:cpu")
{
	struct cache *cache = own_cache(0);

	stock(cache, 4, 2);
	cache_lock(cache);
	cache_close(cache);
	check_all_miss();
}

TEST(another_ids_cache_misses, .conf = "rseq:cpu")
{
	cache_guess = cache_get(own_cache(0)->id + 1);
	stock(cache_guess, 4, 2);
	check_all_miss();
}

TEST(thread_without_id_misses, .conf = "rseq:cpu")
{
	stock(own_cache(0), 4, 2);
	cache_detach_thread();
	check_all_miss();
}

TEST(thread_that_unregistered_misses)
{
	stock(own_cache(0), 4, 2);
	if (!&__rseq_size)
		skip("the area is the library's own");
	check(!syscall(SYS_rseq, rseq_area(), max_size(__rseq_size, ORIGINAL_RSEQ_SIZE),
		       RSEQ_FLAG_UNREGISTER, RSEQ_SIG),
	      "cannot unregister rseq: %m");
	check_all_miss();
	check(!cache_of_thread(), "the thread has a cache");
}

static void *allocate(void *arg)
{
	attach();
	while (running()) {
		u64 *block = cache_alloc(CLASS);

		WRITE_ONCE(*block, (uintptr_t)&block);
		cache_free(CLASS, cache_alloc(CLASS));
		check(READ_ONCE(*block) == (uintptr_t)&block, "%p was handed out twice", block);
		cache_free(CLASS, block);
	}
	return arg;
}

TEST(restarts_happen_unforced)
{
	pthread_t threads[2];

	attach();
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(allocate, NULL);
	while (READ_ONCE(cache_restarts) < RESTARTS_WANTED)
		harass(threads, ARRAY_SIZE(threads), 0.1);
	stop_threads(threads, ARRAY_SIZE(threads));
	note("%zu restarts", cache_restarts);
}

TEST(arm64_kernels_that_miss_restarts)
{
	static const char *const sound[] = {
		"4.18.0-553.el8.aarch64",
		"5.19.0",
		"6.1.0-40-cloud-arm64",
		"6.12.19+deb13-arm64",
		"6.18.19",
		"7.1.0",
		"7.1",
		"7.1.2-arch1-1",
		"7.1.0-1-arch",
		"7.2.0-rc1",
		"7.10.0",
		"8.0.0",
	};
	static const char *const broken[] = {
		"6.19.0-rc1",	 "6.19.14-200.fc43.aarch64",
		"6.19-arm64",	 "7.0.0-15-generic",
		"7.0.12",	 "7.1.0-rc2",
		"7.1-rc1-arm64", "7.1.0-0.rc2.fc45",
		"2.6.79",	 "",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sound); i++)
		check(arm64_release_restarts(sound[i]), "'%s' is distrusted", sound[i]);
	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		check(!arm64_release_restarts(broken[i]), "'%s' is trusted", broken[i]);
}
