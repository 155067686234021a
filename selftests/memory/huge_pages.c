// SPDX-License-Identifier: GPL-2.0
/* Huge pages go only where pages are written. A guest runs this with the system set to "always". */
#include <pcmalloc.h>
#include <sys/resource.h>

#include "load.h"
#include "process.h"

static bool host_always;

static void need_huge_pages(void)
{
	char mode[128] = "";
	int fd = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY);

	if (fd < 0 || read(fd, mode, sizeof(mode) - 1) < 0 || strstr(mode, "[never]") ||
	    getpagesize() != 4096)
		skip("needs transparent huge pages of 2 MiB");
	mode[strcspn(mode, "\n")] = '\0';
	note("%s", mode);
	host_always = strstr(mode, "[always]");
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

static void need_a_host_that_waits_for_advice(void)
{
	need_huge_pages();
	if (host_always)
		skip("on this host, long blocks get huge pages as they do from glibc");
}

static size_t huge_pages_gained_by(size_t total, size_t size, void **list)
{
	size_t before = rollup("AnonHugePages:");

	*list = list_grow(NULL, total, size);
	return sub_or_zero(rollup("AnonHugePages:"), before);
}

TEST(they_replace_pages_that_were_written_and_freed, .one_mode = true)
{
	static const size_t sizes[] = { 20000, 300 * KiB, 5 * MiB, 40 * MiB };
	void *list;

	need_huge_pages();
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t gained;

		list_free(list_grow(NULL, 40 * MiB, sizes[i]));
		pcmalloc_trim();
		gained = huge_pages_gained_by(40 * MiB, sizes[i], &list);
		check(gained >= 24 * MiB, "blocks of %zu got %zu MiB", sizes[i], gained / MiB);
		gained = huge_pages_gained_by(40 * MiB, sizes[i], &list);
		check(gained <= 4 * MiB || host_always, "%zu MiB more than were freed",
		      gained / MiB);
	}
}

/* Survivors keep the chunks mapped, and before Linux 6.14 their page tables. */
TEST(a_heap_that_was_trimmed_comes_back_on_them, .conf = "huge_pages:off", .one_mode = true)
{
	void *lists[16];
	size_t gained;

	need_huge_pages();
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		xmalloc(300 * KiB);
		lists[i] = list_grow(NULL, 10 * MiB, 200);
	}
	check_eq(pcmalloc_ctl("huge_pages", NULL, "auto"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		list_free(lists[i]);
	pcmalloc_trim();
	gained = huge_pages_gained_by(160 * MiB, 200, lists);
	note("%zu of 160 MiB", gained / MiB);
	check(gained >= 120 * MiB, "too few");
}

/* Blocks that stay in the caches keep their steps in use, and are others in each round. */
TEST(a_heap_that_is_built_again_and_again_stays_on_them, .conf = "dirty_decay:1h", .one_mode = true)
{
	static void *blocks[1 << 20];
	size_t small[10];
	u64 state = new_seed();

	need_huge_pages();
	for (size_t round = 0; round < ARRAY_SIZE(small); round++) {
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = memset(xmalloc(16 + next_random(&state) % 128), 1, 16);
		small[round] = sub_or_zero(rss(), rollup("AnonHugePages:"));
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			free(blocks[i]);
	}
	note("%zu and then %zu KiB are on small pages", small[0] / KiB, small[9] / KiB);
	check(small[9] <= small[0], "the huge pages are being split");
}

TEST(blocks_that_were_not_written_earn_none, .one_mode = true)
{
	need_a_host_that_waits_for_advice();
	list_grow(NULL, 16 * MiB, 200);
	for (size_t size = 24 * KiB; size <= 6 * MiB; size *= 16) {
		static void *blocks[120 * MiB / (24 * KiB)];
		size_t count = 120 * MiB / size, before = rss();

		for (int round = 0; round < 3; round++) {
			for (size_t i = 0; i < count; i++)
				blocks[i] = memset(xmalloc(size), 1, 200);
			check(rss_above(before) < count * 4096 + 4 * MiB,
			      "sparse blocks of %zu KiB hold %zu KiB", size / KiB,
			      rss_above(before) / KiB);
			for (size_t i = 0; i < count; i++)
				free(blocks[i]);
			pcmalloc_trim();
		}
	}
}

TEST(a_sparse_table_costs_at_most_the_buffer_before_it, .one_mode = true)
{
	size_t before = rss();
	u64 state = new_seed();
	char *table;

	need_a_host_that_waits_for_advice();
	for (int job = 0; job < 16; job++)
		list_free(list_grow(NULL, 1, 48 * MiB));
	table = xmalloc(GiB);
	for (int i = 0; i < 1000; i++)
		table[next_random(&state) % GiB] = 1;
	check(rss_above(before) < 56 * MiB, "it holds %zu MiB", rss_above(before) / MiB);
}

static void touch_each_mib(char *table, size_t size)
{
	for (size_t at = 0; at < size; at += MiB)
		table[at] = 1;
}

/* Each round reads into a buffer, frees that, and keeps a table that it hardly writes. */
static void keep_sparse_tables(void *(*get)(size_t count, size_t size), size_t size, size_t most)
{
	size_t before = rss();

	need_a_host_that_waits_for_advice();
	for (int round = 0; round < 10; round++) {
		list_free(list_grow(NULL, 1, size));
		touch_each_mib(opaque(get(1, size)), size);
	}
	check(rss_above(before) < most, "they hold %zu MiB", rss_above(before) / MiB);
}

static void *unzeroed(size_t count, size_t size)
{
	return malloc(count * size);
}

TEST(zeroed_tables_get_nothing_of_what_buffers_earn, .one_mode = true)
{
	keep_sparse_tables(calloc, 48 * MiB, 60 * MiB);
}

TEST(huge_tables_get_it_once_and_not_in_each_round, .one_mode = true)
{
	keep_sparse_tables(unzeroed, 48 * MiB, 60 * MiB);
}

TEST(a_block_that_realloc_grows_earns_none_for_longer_ones, .one_mode = true)
{
	size_t before;

	need_a_host_that_waits_for_advice();
	list_grow(NULL, 16 * MiB, 200);
	for (int round = 0; round < 100; round++)
		free(opaque(memset(realloc(xmalloc(MiB), 4 * MiB), 1, 4 * MiB)));
	before = rss();
	touch_each_mib(xmalloc(200 * MiB), 200 * MiB);
	check(rss_above(before) < 10 * MiB, "a table holds %zu MiB", rss_above(before) / MiB);
}

TEST(long_aligned_blocks_follow_the_host, .one_mode = true)
{
	size_t before = rollup("AnonHugePages:"), gained;

	need_huge_pages();
	for (int i = 0; i < 12; i++)
		memset(opaque(memalign(4096, 8 * MiB)), 1, 8 * MiB);
	gained = rollup("AnonHugePages:") - before;
	check(host_always ? gained >= 88 * MiB : !gained, "%zu of 96 MiB", gained / MiB);
}

TEST(advice_adds_few_mappings_and_ends, .conf = "dirty_decay:100ms", .one_mode = true)
{
	long before;

	need_a_host_that_waits_for_advice();
	list_free(list_grow(NULL, 360 * MiB, 4 * MiB));
	pcmalloc_trim();
	before = mapping_count();
	list_grow(NULL, 360 * MiB, 4 * MiB);
	check(mapping_count() < before + 13 + 2 * 20 + 5, "%ld more", mapping_count() - before);
	keep_a_thread();
	await(mapping_count() < before + 13 + 10);
}

TEST(the_programs_own_advice_on_a_huge_block_lasts, .conf = "dirty_decay:20ms", .one_mode = true)
{
	size_t before;
	char *array;

	need_huge_pages();
	free(opaque(memset(opaque(calloc(1, 80 * MiB)), 1, 80 * MiB)));
	array = opaque(calloc(1, 60 * MiB));
	check(!madvise((void *)round_up((uintptr_t)array, 4096), 59 * MiB, MADV_HUGEPAGE), "%m");
	keep_a_thread();
	usleep(100000);
	before = rollup("AnonHugePages:");
	opaque(memset(array, 1, 60 * MiB));
	check(rollup("AnonHugePages:") >= before + 50 * MiB, "it has ended");
}

TEST(long_blocks_can_use_three_quarters_of_a_limit_on_addresses, .one_mode = true)
{
	size_t got = 0;

	check(!setrlimit(RLIMIT_AS, &(struct rlimit){ 400 * MiB, 400 * MiB }), "setrlimit: %m");
	for (void *block; (block = malloc(2 * MiB)); got += 2 * MiB)
		opaque(memset(block, 1, 2 * MiB));
	check(got >= 300 * MiB, "only %zu of 400 MiB", got / MiB);
}

TEST(a_light_worker_gets_none, .one_mode = true)
{
	need_huge_pages();
	list_grow(NULL, 20 * MiB, 200);
	for (int worker = 0; worker < 10; worker++) {
		pid_t pid = fork();

		if (!pid) {
			list_grow(NULL, 300 * KiB, 200);
			check(rollup("Private_Dirty:") < MiB, "%zu KiB",
			      rollup("Private_Dirty:") / KiB);
			_exit(KSFT_PASS);
		}
		reap(pid);
		list_grow(NULL, 256 * KiB, 200);
	}
}

TEST(a_workers_temporaries_come_back_on_them, .one_mode = true)
{
	pid_t pid;

	need_huge_pages();
	pid = fork();
	if (!pid) {
		size_t huge = 0;

		for (int round = 0; round < 3; round++) {
			void *block = memset(xmalloc(8 * MiB), 1, 8 * MiB);

			huge = rollup("AnonHugePages:");
			free(block);
		}
		check(huge >= 4 * MiB, "%zu KiB", huge / KiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}

TEST(steps_that_sparse_blocks_give_back_are_not_mapped_anew, .conf = "dirty_decay:1h",
     .one_mode = true)
{
	void *blocks[32];

	need_a_host_that_waits_for_advice();
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = memset(xmalloc(8 * MiB), 1, 1);
	filter_calls(&(int){ SYS_mremap }, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		free(blocks[i]);
}
