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

/* Whether finding out that @block has @size bytes took the directory's lock. */
static bool look_up_locks(void *block, size_t size)
{
	u64 before = directory_lock_counts.taken;

	check_eq(pcmalloc_usable_size(block), size);
	check_eq(pcmalloc_realloc(block, size - 1), block);
	return directory_lock_counts.taken != before;
}

TEST(a_huge_block_is_found_without_the_lock_whatever_befalls_it, .conf = "dirty_ratio:0")
{
	char *block = pcmalloc_malloc(40 * MiB), *moved;

	check(!look_up_locks(block, 40 * MiB), "a new block needs the lock");
	check_eq(pcmalloc_realloc(block, 48 * MiB), block);
	check(!look_up_locks(block, 48 * MiB), "a grown block needs the lock");
	check_eq(pcmalloc_realloc(block, 32 * MiB), block);
	check(!look_up_locks(block, 32 * MiB), "a shrunk block needs the lock");
	check(os_reserve_at((char *)chunk_of(block) + 33 * MiB, os_page_size),
	      "cannot stand in its way");
	moved = pcmalloc_realloc(block, 64 * MiB);
	check(moved != block && directory_find(chunk_of(moved), NULL), "it has not moved");
	check(!look_up_locks(moved, 64 * MiB), "a moved block needs the lock");
	check(!directory_find(chunk_of(block), NULL), "the old address is still found");
	pcmalloc_free(moved);
	check(!directory_find(chunk_of(moved), NULL) && !directory_find(NULL, NULL),
	      "found what is not there");
}

TEST(nearly_all_of_a_thousand_huge_blocks_are_found_without_the_lock)
{
	u64 state = new_seed(), before;
	void *bases[1000];

	ensure_initialized();
	for (size_t i = 0, at = 0; i < ARRAY_SIZE(bases); i++) {
		at += 1 + next_random(&state) % 256;
		bases[i] = (void *)(at * CHUNK_BYTES);
		check(directory_add(&(struct extent){ .base = bases[i], .huge_size = 1 }),
		      "no room");
	}
	before = directory_lock_counts.taken;
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++)
		check(directory_find(bases[i], NULL), "an entry was lost");
	check(directory_lock_counts.taken - before < ARRAY_SIZE(bases) / 10, "%lu took the lock",
	      directory_lock_counts.taken - before);
}
