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
		size_t most = size <= 32 * KiB ? asked * 9 / 100 : TOTAL / size * (4 * KiB + 512);

		list_grow(NULL, asked, size);
		/* The last huge page may be nearly empty. */
		check(rss_above(before) <= asked + most + 2 * MiB,
		      "blocks of %zu take %zu of %zu KiB", size, rss_above(before) / KiB,
		      asked / KiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}

/* Each is just past a class, where rounding is at its worst. */
TEST(a_block_wastes_at_most_9_percent_or_above_32_kib_a_page_and_an_eighth, .one_mode = true,
     .timeout = 120)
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

TEST(blocks_just_over_32_kib_each_by_another_amount_waste_a_page, .one_mode = true)
{
	size_t before = rss(), count = 4000;
	u64 state = new_seed();

	if (getpagesize() != 4096)
		skip("the figure is for pages of 4 KiB");
	for (size_t i = 0; i < count; i++)
		list_grow(NULL, 1, 32 * KiB + 1 + next_random(&state) % 1000);
	check(rss_above(before) < count * 37 * KiB, "each takes %zu bytes",
	      rss_above(before) / count);
}

TEST(the_size_of_a_block_does_not_depend_on_the_blocks_before_it, .one_mode = true)
{
	for (size_t size = 520; size < 100 * KiB; size = size * 4 + 16) {
		size_t first = malloc_usable_size(xmalloc(size));

		list_grow(NULL, 16 * MiB, size);
		check_eq(malloc_usable_size(xmalloc(size)), first);
	}
}

static void free_every_other_buffer(void)
{
	static void *buffers[TOTAL / (64 * KiB)];

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		buffers[i] = memset(xmalloc(64 * KiB), 1, 64 * KiB);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i += 2)
		free(buffers[i]);
}

TEST(holes_between_buffers_serve_other_sizes, .one_mode = true)
{
	size_t before = rss();

	free_every_other_buffer();
	list_grow(NULL, TOTAL / 2, 1000);
	check(rss_above(before) < TOTAL * 5 / 4, "%zu MiB", rss_above(before) / MiB);
}

TEST(columns_that_double_take_little_more_than_their_data, .one_mode = true)
{
	const size_t rows = 40000;
	size_t before = rss(), room = 0;
	char *columns[48] = { 0 };

	keep_a_thread();
	for (size_t length = rows; length <= 80 * rows; length += rows) {
		size_t data = length * ARRAY_SIZE(columns);

		room = length > room ? 2 * room ?: rows : room;
		for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
			columns[i] = opaque(realloc(columns[i], room));
			memset(columns[i] + length - rows, 1, rows);
		}
		check(data < 64 * MiB || rss_above(before) < data * 13 / 10,
		      "%zu MiB for %zu of data", rss_above(before) / MiB, data / MiB);
	}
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
