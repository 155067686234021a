// SPDX-License-Identifier: GPL-2.0
/* Finding arenas, chunks and huge blocks: the answers, and which of them need a lock. */
#include "pages/directory.h"
#include "base/os.h"
#include "fixture.h"
#include "pcmalloc.h"

#define ENTRIES 6000

static void count_extent(const struct extent *extent __maybe_unused, void *count)
{
	++*(size_t *)count;
}

TEST(the_directory_agrees_with_a_model)
{
	static bool present[ENTRIES];
	size_t expected = 0, walked = 0;
	u64 state = new_seed();

	ensure_initialized();
	for (int round = 0; round < 100000; round++) {
		size_t i = next_random(&state) % ENTRIES;
		struct extent extent = { .base = (void *)((i + 1) * CHUNK_BYTES),
					 .huge_size = i + 1 },
			      found;

		check_eq(directory_find(extent.base, &found), present[i]);
		check(!present[i] || found.huge_size == i + 1, "found another's entry");
		check_eq(present[i] ? directory_remove(extent.base, NULL) : directory_add(&extent),
			 true);
		present[i] = !present[i];
		expected += present[i] ? 1 : -1;
	}
	directory_walk(count_extent, &walked);
	check_eq(walked, expected);
}

TEST(arenas_are_found_without_the_lock, .conf = "purge_thread:off")
{
	struct arena *arenas[2 * FIRST_ARENAS] = { &first_arena };

	ensure_initialized();
	for (unsigned int count = 1; count < ARRAY_SIZE(arenas); count++) {
		check(!arena_at(count), "an arena past the last");
		arenas[count] = new_arena();
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(arenas); i++) {
		u64 before = other_lock_counts.taken;

		check_eq(arena_at(i), arenas[i]);
		check_eq(other_lock_counts.taken - before, i >= FIRST_ARENAS);
	}
}

TEST(a_huge_block_is_found_whatever_befalls_it)
{
	char *block = pcmalloc_malloc(40 * MiB), *moved;

	check_eq(pcmalloc_usable_size(block), 40 * MiB);
	check_eq(pcmalloc_realloc(block, 48 * MiB), block);
	check_eq(pcmalloc_usable_size(block), 48 * MiB);
	check_eq(pcmalloc_realloc(block, 32 * MiB), block);
	check_eq(pcmalloc_usable_size(block), 32 * MiB);
	check(os_reserve_at((char *)chunk_of(block) + 33 * MiB, os_page_size),
	      "cannot stand in its way");
	moved = pcmalloc_realloc(block, 64 * MiB);
	check(moved != block && directory_find(chunk_of(moved), NULL), "it has not moved");
	check_eq(pcmalloc_usable_size(moved), 64 * MiB);
	check(!directory_find(chunk_of(block), NULL), "the old address is still found");
	pcmalloc_free(moved);
	check(!directory_find(chunk_of(moved), NULL) && !directory_find(NULL, NULL),
	      "found what is not there");
}
