// SPDX-License-Identifier: GPL-2.0
/* What blocks cost beyond the bytes that were asked for. */
#include "load.h"
#include "process.h"

#define TOTAL (128 * MiB)

static void check_waste(size_t size)
{
	pid_t pid = fork();

	if (!pid) {
		size_t before = rss(), asked = TOTAL / size * size;

		list_grow(NULL, asked, size);
		/* The last huge page may be nearly empty. */
		check(rss_above(before) <= asked + asked * 6 / 100 + 2 * MiB,
		      "blocks of %zu take %zu of %zu KiB", size, rss_above(before) / KiB,
		      asked / KiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}

/* Each is just past a class, where rounding is at its worst. */
TEST(a_size_that_fills_the_heap_wastes_at_most_6_percent, .one_mode = true, .timeout = 120)
{
	static const size_t sizes[] = { 272,	       4096 + 16,    8192 + 40,	    16 * KiB + 8,
					32 * KiB + 16, 64 * KiB + 1, 160 * KiB + 1, 512 * KiB + 1 };
	u64 state = new_seed();

	if (getpagesize() != 4096)
		skip("the figure is for pages of 4 KiB");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_waste(sizes[i]);
	for (int i = 0; i < 4; i++)
		check_waste(300 + next_random(&state) % (1000UL << 2 * i));
}

TEST(blocks_from_before_and_after_an_exact_class_live_together)
{
	static char *blocks[8000];
	size_t size = 4096 + 16, count = ARRAY_SIZE(blocks);

	for (size_t i = 0; i < count; i++)
		blocks[i] = memset(xmalloc(size), (int)i % 251, size);
	check(malloc_usable_size(blocks[0]) > size, "the first block has an exact class");
	check_eq(malloc_usable_size(blocks[count - 1]), size);
	for (size_t alignment = 32; alignment <= 4096; alignment *= 2)
		for (int i = 0; i < 10; i++)
			check_eq((uintptr_t)opaque(memalign(alignment, size)) % alignment, 0);
	for (size_t i = 0; i < count; i++) {
		blocks[i] = realloc(blocks[i], size + i % 3 * 200);
		check(filled_with(blocks[i], (int)i % 251, size), "block %zu has changed", i);
		free(blocks[i]);
	}
}

TEST(a_random_mix_leaves_the_exact_classes_to_a_popular_size, .one_mode = true)
{
	u64 state = new_seed();

	for (int i = 0; i < 40000; i++)
		xmalloc(1 + next_random(&state) % (32 * KiB));
	for (int i = 0; i < 4000; i++)
		xmalloc(8192 + 16);
	check_eq(malloc_usable_size(xmalloc(8192 + 16)), 8192 + 16);
}

TEST(a_child_does_not_copy_its_parents_pages_for_their_holes)
{
	static void *blocks[48 * MiB / 96];
	pid_t pid;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = memset(xmalloc(96), 1, 96);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i += 10)
		free(blocks[i]);
	pid = fork();
	if (!pid) {
		list_grow(NULL, 4 * MiB, 96);
		check(rollup("Private_Dirty:") < 8 * MiB, "4 MiB of blocks took %zu KiB",
		      rollup("Private_Dirty:") / KiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}
