// SPDX-License-Identifier: GPL-2.0
/* pcmalloc_ctl(), printing, and glibc's tuning and inspection calls. */
#include <pcmalloc.h>

#include "load.h"
#include "process.h"

static u64 get(const char *name)
{
	u64 value;

	check(!pcmalloc_ctl(name, &value, NULL), "cannot read %s", name);
	return value;
}

static void check_contains(const char *text, const char *part)
{
	check(strstr(text, part), "no '%s' in: %s", part, text);
}

TEST(read_and_set, .one_mode = true)
{
	u64 old;

	check_eq(pcmalloc_ctl("Dirty-Decay", &old, "1.5 s"), 0);
	check_eq(old, 2000);
	check_eq(get("dirty_decay"), 1500);
	check_eq(pcmalloc_ctl("dirty_decay", NULL, "soon"), EINVAL);
	check_eq(pcmalloc_ctl("dirty_decay", NULL, "1s,junk:on"), EINVAL);
	check_eq(get("dirty_decay"), 1500);
	check_eq(pcmalloc_ctl("junk", NULL, "on"), EPERM);
	check_eq(pcmalloc_ctl("bytes.allocated", NULL, "0"), EPERM);
	check_eq(pcmalloc_ctl("bytes", &old, NULL), ENOENT);
	check_eq(pcmalloc_ctl(NULL, &old, NULL), ENOENT);
	check_eq(pcmalloc_ctl("profile_prefix", &old, NULL), EINVAL);
}

TEST(figures_by_name)
{
	u64 before = get("bytes.allocated");
	void *block = memset(xmalloc(16 * MiB), 1, 16 * MiB);

	check_eq(get("bytes.allocated") - before, malloc_usable_size(block));
	check(get("bytes.resident") >= 16 * MiB, "the block is not counted as resident");
	check(get("bytes.metadata"), "no metadata");
	free(block);
}

TEST(mode_without_rseq, .conf = "rseq:off", .one_mode = true)
{
	check_eq(get("mode"), PCMALLOC_MODE_FALLBACK);
}

TEST(smaller_budget_takes_effect, .one_mode = true)
{
	for (int i = 0; i < 20; i++)
		list_free(list_mixed(2 * MiB));
	check(get("bytes.cached") > 128 * KiB, "the caches did not fill");
	check_eq(pcmalloc_ctl("cache_budget", NULL, "16K"), 0);
	list_free(list_mixed(2 * MiB));
	check(get("bytes.cached") <= get("cache.count") * 16 * KiB, "%lu bytes are cached",
	      get("bytes.cached"));
}

static void append(void *stream, const char *text)
{
	fputs(text, stream);
}

TEST(printing_may_allocate, .one_mode = true)
{
	void *block = xmalloc(64);
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	pcmalloc_stats_print(append, stream, PCMALLOC_STATS_JSON | PCMALLOC_STATS_CLASSES);
	fclose(stream);
	check_contains(text, "\"bytes\": {\"allocated\": ");
	check_contains(text, "{\"size\": 64, \"allocated\": ");
	free(text);
	free(block);
}

TEST(mallinfo_counts)
{
	struct mallinfo2 before = mallinfo2(), after;
	void *small = xmalloc(1024), *huge = xmalloc(3 * GiB);

	after = mallinfo2();
	check_eq(after.uordblks - before.uordblks, 1024);
	check_eq(after.hblkhd - before.hblkhd, malloc_usable_size(huge));
	check_eq(after.hblks - before.hblks, 1);
	check_eq(after.uordblks + after.fordblks, after.arena);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	check_eq(mallinfo().uordblks, after.uordblks);
	check_eq(mallinfo().hblkhd, INT_MAX);
	free(small);
	free(huge);
}

TEST(trim_says_whether_it_gave, .one_mode = true)
{
	list_free(list_mixed(8 * MiB));
	check_eq(malloc_trim(0), 1);
	check_eq(malloc_trim(0), 0);
}

TEST(mallopt_accepts_what_glibc_does, .one_mode = true)
{
	check_eq(mallopt(M_ARENA_MAX, 2), 1);
	check_eq(mallopt(M_MMAP_THRESHOLD, 128 * KiB), 1);
	check_eq(mallopt(M_TRIM_THRESHOLD, -1), 1);
	churn(1000);
}

static void print_reports(void)
{
	void *block = xmalloc(64 * MiB);

	check_eq(malloc_info(1, stdout), EINVAL);
	check_eq(malloc_info(0, stdout), 0);
	malloc_stats();
	free(block);
}

TEST(glibc_reports, .one_mode = true)
{
	struct outcome outcome;

	capture(print_reports, &outcome);
	check_eq(outcome.status, 0);
	check_contains(outcome.output, "<malloc version=\"1\">");
	check_contains(outcome.output, "<total type=\"mmap\" count=\"1\" size=\"67108864\"/>");
	check_contains(outcome.output, "</malloc>");
	check_contains(outcome.output, "allocated       64.");
}
