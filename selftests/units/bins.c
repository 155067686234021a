// SPDX-License-Identifier: GPL-2.0
/* Bins: batches, giving runs back, and purging sparse ones. */
#include "fixture.h"
#include "process.h"

#define BLOCKS 1500

static unsigned int owner;

static void take_blocks(struct arena *arena, unsigned int class, void **blocks, size_t count)
{
	for (size_t taken; count; blocks += taken, count -= taken) {
		taken = bin_alloc(arena, class, owner, blocks, min_size(count, BATCH_MAX));
		check(taken, "class %u gave no block", class);
	}
}

TEST(every_class_hands_out_and_takes_back)
{
	struct arena *arena = new_arena();
	static void *blocks[BLOCKS];

	for_each_class(class) {
		take_blocks(arena, class, blocks, BLOCKS);
		check_eq(arena->bins[class].blocks_out, BLOCKS);
		for (size_t i = 1; i < BLOCKS; i++)
			check(run_of(blocks[i]) != run_of(blocks[i - 1]) ||
				      blocks[i] == (char *)blocks[i - 1] + class_size(class),
			      "blocks of class %u do not ascend", class);
		for (size_t i = 0; i < BLOCKS; i += 100)
			bin_free(class, blocks + i, 100);
		check_eq(arena->bins[class].blocks_out, 0);
		check_eq(arena->bins[class].runs, 0);
		check_eq(arena->pages.counts.active, 0);
	}
}

TEST(a_freed_block_is_used_before_a_new_run)
{
	struct arena *arena = new_arena();
	unsigned int class = size_to_class(64);
	static void *blocks[BLOCKS];
	void *again;

	take_blocks(arena, class, blocks, size_classes[class].blocks);
	bin_free_now(class, blocks[7]);
	take_blocks(arena, class, &again, 1);
	check_eq(again, blocks[7]);
	check_eq(arena->bins[class].runs, 1);
}

#define RUNS 64

static void *filled[RUNS][256];

/* Fills runs of 256 blocks for owner 1, and frees so many @holes in each of the first @runs. */
static struct arena *arena_with_holes(unsigned int class, size_t runs, size_t holes)
{
	struct arena *arena = new_arena();

	become_threaded();
	check_eq(size_classes[class].blocks, ARRAY_SIZE(*filled));
	owner = 1;
	for (size_t run = 0; run < RUNS; run++)
		take_blocks(arena, class, filled[run], ARRAY_SIZE(*filled));
	for (size_t run = 0; run < runs; run++)
		bin_free(class, filled[run], holes);
	return arena;
}

static bool takes_a_new_run(struct arena *arena, unsigned int class, unsigned int taker)
{
	size_t before = arena->bins[class].runs;
	void *block;

	owner = taker;
	take_blocks(arena, class, &block, 1);
	return arena->bins[class].runs > before;
}

TEST(a_dense_run_serves_only_its_owner)
{
	unsigned int class;

	ensure_initialized();
	class = size_to_class(48);
	check(!takes_a_new_run(arena_with_holes(class, 4, 100), class, 1), "the owner left it");
	check(takes_a_new_run(arena_with_holes(class, 4, 100), class, 2), "another took from it");
}

TEST(a_tight_run_serves_nobody)
{
	unsigned int class;

	ensure_initialized();
	class = size_to_class(48);
	check(takes_a_new_run(arena_with_holes(class, 4, 63), class, 1), "its holes were used");
	check(!takes_a_new_run(arena_with_holes(class, 4, 64), class, 1), "a quarter is enough");
}

TEST(unless_that_strands_over_a_sixteenth_and_a_run_for_each_owner)
{
	unsigned int class;

	ensure_initialized();
	class = size_to_class(48);
	check(takes_a_new_run(arena_with_holes(class, RUNS, 15), class, 2), "too early");
	check(!takes_a_new_run(arena_with_holes(class, RUNS, 16), class, 2), "too late");
	check(takes_a_new_run(arena_with_holes(class, 12, 100), class, 2), "too early");
	check(!takes_a_new_run(arena_with_holes(class, 13, 100), class, 2), "too late");
}

/* The first run is dense, and so many of the others are sparse. */
static bool draws_on_a_sparse_run(unsigned int class, size_t sparse)
{
	struct arena *arena = arena_with_holes(class, 1, 100);
	void *block;

	for (size_t run = 1; run <= sparse; run++) {
		bin_free(class, filled[run], BATCH_MAX);
		bin_free(class, filled[run] + BATCH_MAX, 72);
	}
	take_blocks(arena, class, &block, 1);
	return run_of(block) != run_of(filled[0][0]);
}

TEST(sparse_runs_come_first_until_the_holes_are_a_quarter_of_the_blocks_in_use)
{
	unsigned int class;

	ensure_initialized();
	class = size_to_class(48);
	check(draws_on_a_sparse_run(class, 15), "it scatters the blocks");
	check(!draws_on_a_sparse_run(class, 16), "the sparse runs can never empty");
}

TEST(only_eight_owners_count_for_a_run)
{
	struct arena *arena = new_arena();
	unsigned int class = size_to_class(48);

	become_threaded();
	for (unsigned int taker = 1; taker < NR_OWNERS; taker++)
		check_eq(takes_a_new_run(arena, class, taker), taker <= 9);
}

static void *free_ten(void *blocks)
{
	bin_free(size_to_class(64), blocks, 10);
	return NULL;
}

TEST(a_batch_that_finds_its_bin_stalled_is_left_for_the_holder, .timeout = 10)
{
	struct arena *arena = new_arena();
	unsigned int class = size_to_class(64);
	struct bin *bin = &arena->bins[class];
	void *blocks[11];

	become_threaded();
	take_blocks(arena, class, blocks, 11);
	lock(&bin->lock, RANK_BIN);
	pthread_join(spawn(free_ten, blocks), NULL);
	check_eq(bin->blocks_out, 11);
	unlock(&bin->lock, RANK_BIN);
	bin_free_now(class, blocks[10]);
	check_eq(bin->blocks_out, 0);
	check_eq(arena->batches.in_use, 0);
}

/* For every class, with one survivor in each run. */
TEST(purging_gives_back_just_the_pages_between_survivors, .conf = "huge_pages:off")
{
	struct arena *arena = new_arena();
	static void *blocks[512];
	u64 state = new_seed();

	need_small_pages();
	for_each_class(class) {
		const struct size_class *shape = &size_classes[class];
		size_t survivor = next_random(&state) % shape->blocks,
		       offset = survivor * shape->size;
		size_t pinned = (offset + shape->size - 1) / PAGE_BYTES - offset / PAGE_BYTES + 1;
		size_t between = shape->blocks > 2 ? shape->pages - pinned : 0, blank = 0;

		take_blocks(arena, class, blocks, shape->blocks);
		memset(blocks[0], 1, shape->pages * PAGE_BYTES);
		for (size_t i = 0; i < shape->blocks; i++)
			if (i != survivor)
				bin_free_now(class, blocks[i]);
		purge_all(arena, true);
		for (size_t page = 0; page < shape->pages; page++)
			blank += filled_with((char *)blocks[0] + page * PAGE_BYTES, 0, PAGE_BYTES);
		check_eq(blank, between);
		check_eq(arena->bins[class].discarded_pages, between);
		check(filled_with(blocks[survivor], 1, shape->size), "a survivor was harmed");
		bin_free_now(class, blocks[survivor]);
		check_eq(arena->bins[class].discarded_pages, 0);
		check_eq(arena->pages.counts.active, 0);
	}
}
