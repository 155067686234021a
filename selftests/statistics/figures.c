// SPDX-License-Identifier: GPL-2.0
/* The figures are true: they follow what the test does, and what the kernel says. */
#include <pcmalloc.h>

#include "load.h"
#include "process.h"
#include "stats/pagemap.h"

static struct pcmalloc_stats snapshot(void)
{
	struct pcmalloc_stats stats;

	pcmalloc_stats_get(&stats, sizeof(stats));
	check_eq(stats.allocated + stats.cached + stats.fragmented + stats.dirty + stats.lazy +
			 stats.metadata + stats.padding - stats.nonresident,
		 stats.resident);
	check_eq(stats.lazy_held + stats.lazy_reclaimed, stats.lazy);
	return stats;
}

static void check_near(const char *what, u64 got, u64 expected, unsigned int percent)
{
	u64 slack = expected * percent / 100;

	check(got + slack >= expected && got <= expected + slack, "%s is %lu, not %lu", what, got,
	      expected);
}

TEST(allocated_is_exact)
{
	static void *blocks[3000];
	u64 seed = new_seed(), held = snapshot().allocated;

	for (int round = 0; round < 30000; round++) {
		void **block = &blocks[next_random(&seed) % ARRAY_SIZE(blocks)];
		size_t size = 1 + next_random(&seed) % (16UL << next_random(&seed) % 20);

		held -= malloc_usable_size(*block);
		if (round % 16 || size > 64 * KiB) {
			free(*block);
			*block = round % 7 ? malloc(size) : memalign(8192, size);
		} else {
			*block = realloc(*block, size);
		}
		held += malloc_usable_size(*block);
		if (round % 3000 == 0)
			check_eq(snapshot().allocated, held);
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		held -= malloc_usable_size(blocks[i]);
		free(blocks[i]);
	}
	check_eq(snapshot().allocated, held);
}

struct class_rows {
	u64 allocated, cached, fragmented;
	u64 size, allocated_at_size;
};

static void add_class_row(void *context, const char *text)
{
	static char line[256];
	struct class_rows *sum = context;
	char column[16];
	u64 size, bytes;

	strncat(line, text, sizeof(line) - 1 - strlen(line));
	if (!strchr(text, '\n'))
		return;
	if (sscanf(line, "pcmalloc_class_%15[a-z]_bytes{size=\"%lu\"} %lu", column, &size,
		   &bytes) == 3) {
		*(*column == 'a' ? &sum->allocated :
		  *column == 'c' ? &sum->cached :
				   &sum->fragmented) += bytes;
		sum->allocated_at_size += *column == 'a' && size == sum->size ? bytes : 0;
	}
	line[0] = '\0';
}

static struct class_rows class_rows(u64 size)
{
	struct class_rows sum = { .size = size };

	pcmalloc_stats_print(add_class_row, &sum,
			     PCMALLOC_STATS_PROMETHEUS | PCMALLOC_STATS_CLASSES);
	return sum;
}

TEST(the_classes_add_up_to_the_summary, .conf = "cache_sweep:0")
{
	static const size_t sizes[] = { 40, 5000, 100 * KiB, 704 * KiB, 40 * MiB };
	struct pcmalloc_stats stats;
	struct class_rows sum;

	for (size_t i = 0; i < 10 * ARRAY_SIZE(sizes); i++)
		xmalloc(sizes[i % ARRAY_SIZE(sizes)]);
	free(xmalloc(50 * KiB));
	stats = snapshot();
	sum = class_rows(100 * KiB);
	check_eq(sum.allocated, stats.allocated);
	check_eq(sum.cached, stats.cached);
	check_eq(sum.fragmented, stats.fragmented);
	check_eq(sum.allocated_at_size, 1000 * KiB);
	check_eq(class_rows(MiB).allocated_at_size, 7040 * KiB);
	check_near("the row of 64 MiB", class_rows(64 * MiB).allocated_at_size, 400 * MiB, 5);
}

TEST(resident_follows_the_kernel)
{
	size_t before = rss();
	void *written = list_mixed(64 * MiB), *untouched = xmalloc(256 * MiB);
	struct pcmalloc_stats stats = snapshot();

	check_near("resident", stats.resident, rss() - before, 5);
	check(stats.nonresident > 200 * MiB, "only %lu bytes are nonresident", stats.nonresident);
	list_free(written);
	free(untouched);
	pcmalloc_trim();
	stats = snapshot();
	check_eq(stats.cached + stats.dirty + stats.lazy, 0);
	check(stats.resident < 8 * MiB, "%lu bytes stay resident", stats.resident);
}

static bool kernel_tells_zero_pages_apart(void)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	bool tells = !pagemap_count_by_query(pagemap, 0, getpagesize());

	close(pagemap);
	return tells;
}

/* Every other page is written, so that the kernel's answer comes in many parts. */
TEST(pages_that_were_only_read_are_not_resident, .one_mode = true, .conf = "huge_pages:off")
{
	const size_t size = 64 * MiB, page = getpagesize();
	char *block = opaque(calloc(1, size));
	u64 before = snapshot().resident;

	if (!kernel_tells_zero_pages_apart())
		skip("needs PAGEMAP_SCAN, of Linux 6.7");
	madvise((void *)round_down((uintptr_t)block, page), size, MADV_NOHUGEPAGE);
	check(filled_with(block, 0, size), "calloc gave junk");
	for (size_t i = 0; i < size; i += 2 * page)
		block[i] = 1;
	check_near("the growth of resident", snapshot().resident - before, size / 2, 5);
	free(block);
}

TEST(the_profilers_tables_are_metadata, .one_mode = true, .conf = "profile_rate:1")
{
	/* A record holds at least two links, an address and two counts. */
	const size_t blocks = 20000, record = 5 * sizeof(u64);
	u64 start = snapshot().metadata, unsampled;

	for (size_t i = 0; i < blocks; i++)
		xmalloc(4 * KiB);
	unsampled = snapshot().metadata - start;
	check_eq(pcmalloc_ctl("profile", NULL, "on"), 0);
	for (size_t i = 0; i < blocks; i++)
		xmalloc(4 * KiB);
	check(snapshot().metadata - start > 2 * unsampled + blocks * record,
	      "metadata grew by %lu bytes, and by %lu of them without sampling",
	      snapshot().metadata - start, unsampled);
}

TEST(holes_count_as_fragmented)
{
	static void *blocks[100000];
	struct pcmalloc_stats stats;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = xmalloc(128);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i += 2)
		free(blocks[i]);
	pcmalloc_trim();
	stats = snapshot();
	check_near("fragmented", stats.fragmented, ARRAY_SIZE(blocks) / 2 * 128, 5);
	check(stats.refills && stats.flushes, "the caches counted no batch");
}

TEST(a_quarter_of_the_budget_in_one_class_stays_cached)
{
	const u64 rounds = 2000, before = snapshot().refills;
	void *blocks[64];

	for (u64 round = 0; round < rounds; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = xmalloc(8 * KiB);
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			free(blocks[i]);
	}
	check(snapshot().refills - before < rounds, "every round went to the arena");
}

static void *allocate_and_trim(void *arg)
{
	while (running()) {
		list_free(list_mixed(8 * MiB));
		free(xmalloc(8 * MiB));
		pcmalloc_trim();
	}
	return arg;
}

/* Chunks come and go under the reader. No figure may wrap below zero. */
TEST(sane_under_load)
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(allocate_and_trim, NULL);
	for (double end = now() + 0.5; now() < end;) {
		struct pcmalloc_stats stats = snapshot();

		check((stats.allocated | stats.cached | stats.fragmented | stats.dirty |
		       stats.lazy | stats.padding | stats.nonresident) < GiB,
		      "a figure is out of range");
	}
	stop_threads(threads, ARRAY_SIZE(threads));
}

static void *replace_directory(void *arg)
{
	while (running())
		free(xmalloc(32 * MiB));
	return arg;
}

/* With many extents the walk is slow, and the table is retired while the reader is inside it. */
TEST(reader_outlives_the_directory, .one_mode = true)
{
	pthread_t threads[2];
	void *held[48];

	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		held[i] = xmalloc(32 * MiB);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(replace_directory, NULL);
	for (double end = now() + 1; now() < end;)
		check(snapshot().mapped >= ARRAY_SIZE(held) * 32 * MiB, "the walk missed extents");
	stop_threads(threads, ARRAY_SIZE(threads));
	for (size_t i = 0; i < ARRAY_SIZE(held); i++)
		free(held[i]);
}

TEST(older_and_newer_callers, .one_mode = true)
{
	u64 words[sizeof(struct pcmalloc_stats) / sizeof(u64) + 1];
	void *block = xmalloc(MiB);

	memset(words, 0xff, sizeof(words));
	pcmalloc_stats_get((struct pcmalloc_stats *)words, 2 * sizeof(u64));
	check(words[1] >= MiB && words[1] < GiB && words[2] == UINT64_MAX, "wrong part filled");
	pcmalloc_stats_get((struct pcmalloc_stats *)words, sizeof(words));
	check_eq(words[ARRAY_SIZE(words) - 1], 0);
	free(block);
}
