// SPDX-License-Identifier: GPL-2.0
/* What large blocks and holes cost in pages, copies and mappings. */
#include <sys/resource.h>

#include "load.h"
#include "process.h"

TEST(calloc_leaves_fresh_pages_alone)
{
	for (size_t size = MiB; size <= 128 * MiB; size *= 128) {
		size_t before = rss();

		for (size_t total = 0; total < 128 * MiB; total += size)
			check(opaque(calloc(1, size)), "calloc returned NULL");
		check(rss_above(before) < 16 * MiB, "128 unused MiB in blocks of %zu cost %zu",
		      size / MiB, rss_above(before) / MiB);
	}
}

TEST(holes_add_no_mappings)
{
	static void *blocks[4000];

	for (size_t size = 16 * KiB; size <= 256 * KiB; size *= 4) {
		long before;

		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = memset(xmalloc(size), 1, 1);
		before = mapping_count();
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i += 2)
			free(blocks[i]);
		malloc_trim(0);
		check(mapping_count() < before + 16, "holes of %zu KiB added %ld mappings",
		      size / KiB, mapping_count() - before);
		for (size_t i = 1; i < ARRAY_SIZE(blocks); i += 2)
			free(blocks[i]);
	}
}

/* Discarded steps are mapped anew, and have to merge with the rest of their chunk. */
TEST(nor_do_holes_of_whole_steps, .one_mode = true)
{
	long before = mapping_count();

	for (int chunks = 0; chunks < 40; chunks++) {
		void *hole;

		xmalloc(8 * MiB);
		hole = xmalloc(12 * MiB);
		xmalloc(9 * MiB);
		free(hole);
		malloc_trim(0);
		xmalloc(12 * MiB);
	}
	check(mapping_count() < before + 40 + 10, "%ld more mappings", mapping_count() - before);
}

static size_t faulted_bytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt * getpagesize();
}

/*
 * Grows two blocks in turn, so that each is in the other's way. The work is bounded by the bytes
 * in the moves that may be copies, and by page faults, which a copy into a new mapping takes.
 */
static void grow_in_steps(size_t final, size_t step, size_t *moved)
{
	char *blocks[2] = {};

	for (size_t size = step; size <= final; size += step) {
		for (int i = 0; i < 2; i++) {
			uintptr_t old = (uintptr_t)blocks[i];

			blocks[i] = realloc(blocks[i], size);
			check(blocks[i], "realloc to %zu failed", size);
			memset(blocks[i] + size - step, i + 1, step);
			*moved += (uintptr_t)blocks[i] == old ? 0 : size;
		}
	}
	for (int i = 0; i < 2; i++) {
		check(filled_with(blocks[i], i + 1, final), "realloc lost data");
		free(blocks[i]);
	}
}

TEST(realloc_growth_is_linear)
{
	size_t moved = 0, before;

	grow_in_steps(MiB, 64, &moved);
	check(moved < 2 * 10 * MiB, "growing two blocks to 1 MiB moved %zu MiB", moved / MiB);

	before = faulted_bytes();
	grow_in_steps(64 * MiB, 4 * KiB, &moved);
	check(faulted_bytes() - before < 2 * 4 * 64 * MiB,
	      "growing two blocks to 64 MiB faulted in %zu MiB", (faulted_bytes() - before) / MiB);
}

TEST(realloc_shrinking_gives_back)
{
	size_t before = rss();
	char *block = realloc(memset(xmalloc(64 * MiB), 1, 64 * MiB), 100);

	check(block && filled_with(block, 1, 100), "realloc lost data");
	malloc_trim(0);
	check(rss_above(before) < 8 * MiB, "100 bytes hold %zu MiB", rss_above(before) / MiB);
	free(block);
}

TEST(shrunken_huge_blocks_add_no_mappings, .one_mode = true)
{
	long before = mapping_count();

	for (int i = 0; i < 500; i++)
		check(opaque(realloc(xmalloc(40 * MiB), 40000)), "realloc failed");
	check(mapping_count() < before + 50, "%ld more mappings", mapping_count() - before);
}

TEST(a_growing_block_is_copied_for_the_last_time_at_8_mib, .one_mode = true)
{
	char *blocks[2] = { 0 };
	size_t moves = 0;

	for (size_t size = 64 * KiB; size < 100 * MiB; size += size / 4) {
		for (int i = 0; i < 2; i++) {
			uintptr_t old = (uintptr_t)blocks[i];

			blocks[i] = opaque(realloc(blocks[i], size));
			moves += size > 12 * MiB && (uintptr_t)blocks[i] != old;
		}
	}
	check(moves <= 2, "two blocks moved %zu times", moves);
}

TEST(growing_blocks_take_a_bounded_number_of_mappings, .one_mode = true)
{
	long before = mapping_count();

	/* 1,024 blocks get a mapping each. The others share chunks, three to each. */
	for (int i = 0; i < 1024 + 3 * 600; i++)
		check(opaque(realloc(xmalloc(100), 8 * MiB)), "realloc failed");
	check(mapping_count() < before + 1024 + 600 + 50, "%ld more mappings",
	      mapping_count() - before);
}

TEST(growth_needs_no_room_for_two_copies, .one_mode = true)
{
	char *block;

	check(!setrlimit(RLIMIT_AS, &(struct rlimit){ GiB, GiB }), "setrlimit: %m");
	block = xmalloc(600 * MiB);
	xmalloc(40 * MiB);
	block[0] = 1;
	block = realloc(block, 700 * MiB);
	check(block && block[0] == 1, "realloc failed");
}

TEST(equal_large_blocks_start_in_different_cache_sets, .one_mode = true)
{
	for (size_t size = 64 * KiB; size <= MiB; size *= 4) {
		u64 sets = 0;

		for (int i = 0; i < 64; i++)
			sets |= 1UL << (uintptr_t)xmalloc(size) / 64 % 64;
		check(__builtin_popcountl(sets) >= 16, "blocks of %zu start in %d sets", size,
		      __builtin_popcountl(sets));
	}
}

TEST(a_buffer_that_is_built_again_and_again_reuses_its_pages, .one_mode = true,
     .conf = "huge_pages:off,dirty_decay:1h")
{
	size_t before = 0;

	for (int round = 0; round < 20; round++) {
		char *buffer = NULL;

		before = round == 10 ? fault_count() : before;
		for (size_t size = 4 * KiB; size <= 16 * MiB; size *= 2)
			buffer = memset(opaque(realloc(buffer, size)), 1, size * 2 / 3);
		free(opaque(buffer));
	}
	check(fault_count() - before < 1000, "%zu faults", fault_count() - before);
}

TEST(calloc_uses_the_medium_blocks_that_it_frees)
{
	int cpus[CPU_SETSIZE];
	char *first = NULL, *second;

	check(allowed_cpus(cpus) && pin(pthread_self(), cpus[0]), "cannot pin");
	for (int i = 0; i < 3; i++)
		free(memset(first = opaque(calloc(1, 100 * KiB)), 1, 100 * KiB));
	xmalloc(90 * KiB);
	second = opaque(calloc(1, 100 * KiB));
	check(second == first && filled_with(second, 0, 100 * KiB), "another block, or not zero");
}

TEST(a_huge_block_that_grows_by_small_steps_gets_headroom, .one_mode = true)
{
	char *block = opaque(realloc(xmalloc(40 * MiB), 40 * MiB + 64));

	check_eq(malloc_usable_size(block), 45 * MiB);
}
