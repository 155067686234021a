// SPDX-License-Identifier: GPL-2.0
/* glibc's calls for measuring and trimming the heap act on this one. */
#include "load.h"
#include "process.h"

static size_t in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

TEST(counts_and_trims)
{
	size_t resident = rss(), before = in_use();
	void *burst = list_mixed(128 * MiB);
	size_t counted = in_use() - before;

	check(counted >= 128 * MiB && counted < 160 * MiB, "128 MiB counted as %zu", counted / MiB);
	list_free(burst);
	check_eq(in_use(), before);
	malloc_trim(0);
	check(rss_above(resident) < 4 * MiB, "%zu KiB stay", rss_above(resident) / KiB);
}

static void *trim_and_allocate(void *arg)
{
	for (int i = 0; i < 50; i++) {
		malloc_trim(0);
		churn(500);
	}
	return arg;
}

TEST(threads_trim_together)
{
	run_threads(4, trim_and_allocate);
}
