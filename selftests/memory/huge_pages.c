// SPDX-License-Identifier: GPL-2.0
/* Huge pages go only where pages are written. A guest runs this with the system set to "always". */
#include "load.h"
#include "process.h"

static void need_huge_pages(void)
{
	char mode[128] = "";
	int fd = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY);

	if (fd < 0 || read(fd, mode, sizeof(mode) - 1) < 0 || strstr(mode, "[never]") ||
	    getpagesize() != 4096)
		skip("needs transparent huge pages of 2 MiB");
	mode[strcspn(mode, "\n")] = '\0';
	note("%s", mode);
	close(fd);
}

TEST(small_blocks_get_them_and_add_no_mappings, .one_mode = true)
{
	long mappings;

	need_huge_pages();
	list_grow(NULL, 4 * MiB, 200);
	mappings = mapping_count();
	for (int i = 0; i < 40; i++) {
		list_grow(NULL, MiB, 200);
		xmalloc(100 * KiB);
	}
	check(rollup("AnonHugePages:") >= 8 * MiB, "%zu KiB", rollup("AnonHugePages:") / KiB);
	check(mapping_count() <= mappings + 3, "%ld more mappings", mapping_count() - mappings);
}

TEST(sparse_buffers_beside_them_do_not, .one_mode = true)
{
	need_huge_pages();
	list_grow(NULL, 16 * MiB, 200);
	for (size_t size = 16 * KiB; size <= 256 * KiB; size *= 2) {
		size_t before = rss();

		for (int i = 0; i < 1000; i++)
			memset(xmalloc(size), 1, 200);
		check(rss_above(before) < 6 * MiB, "1000 buffers of %zu KiB hold %zu KiB",
		      size / KiB, rss_above(before) / KiB);
	}
}

TEST(a_small_heap_does_not, .one_mode = true)
{
	size_t before = rollup("AnonHugePages:");

	need_huge_pages();
	list_grow(NULL, 8 * MiB, 200);
	check_eq(rollup("AnonHugePages:"), before);
}

TEST(on_asks_for_large_blocks_too, .conf = "huge_pages:on", .one_mode = true)
{
	need_huge_pages();
	list_grow(NULL, 20 * MiB, MiB);
	check(rollup("AnonHugePages:") >= 4 * MiB, "%zu KiB", rollup("AnonHugePages:") / KiB);
}

TEST(blocks_of_every_size_get_them_once_some_were_written, .one_mode = true)
{
	static const size_t sizes[] = { 20000, 300 * KiB, 5 * MiB, 40 * MiB };

	need_huge_pages();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t before;

		list_grow(NULL, 40 * MiB, sizes[i]);
		before = rollup("AnonHugePages:");
		list_grow(NULL, 40 * MiB, sizes[i]);
		check(rollup("AnonHugePages:") >= before + 24 * MiB, "blocks of %zu got %zu MiB",
		      sizes[i], (rollup("AnonHugePages:") - before) / MiB);
	}
}

TEST(a_program_that_turns_sparse_loses_them, .one_mode = true)
{
	need_huge_pages();
	for (size_t size = 24 * KiB; size <= 6 * MiB; size *= 16) {
		size_t before;

		list_grow(NULL, 48 * MiB, size);
		before = rss();
		for (size_t total = 0; total < 120 * MiB; total += size)
			memset(xmalloc(size), 1, 200);
		check(rss_above(before) < 120 * MiB / size * 4096 + 10 * MiB,
		      "sparse blocks of %zu KiB hold %zu KiB", size / KiB, rss_above(before) / KiB);
	}
}

TEST(a_growing_block_gets_them_if_it_was_full, .one_mode = true)
{
	char *block = NULL;
	size_t size = 0;

	need_huge_pages();
	for (size_t next = MiB; next <= 64 * MiB; next *= 2) {
		block = opaque(realloc(block, next));
		for (; size < next; size += 4096)
			block[size + 777] = 1;
	}
	check(rollup("AnonHugePages:") >= 40 * MiB, "%zu KiB", rollup("AnonHugePages:") / KiB);
}
