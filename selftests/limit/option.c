// SPDX-License-Identifier: GPL-2.0
/* The option "limit". */
#include "limit.h"

/*
 * Leaves 7 MiB in use and 14 MiB free, in holes too small for the 100 MiB that follow. A limit of
 * 128 MiB allows that many free pages, and is near from 112. An earlier peak, which was never
 * written, keeps the new pages from pushing the free ones out. The @limit is set after that peak.
 */
static size_t rss_after_growing_past_holes(const char *limit)
{
	size_t before = rss();
	void *holes = NULL, *kept = NULL;

	free(xmalloc(200 * MiB));
	check_eq(pcmalloc_ctl("limit", NULL, limit), 0);
	for (size_t i = 0; i < 7 * MiB / (40 * KiB); i++) {
		holes = list_grow(holes, 80 * KiB, 80 * KiB);
		kept = list_grow(kept, 40 * KiB, 40 * KiB);
	}
	list_free(holes);
	check(rss_above(before) > 20 * MiB, "purged although the limit was far");
	list_grow(NULL, 100 * MiB, MiB);
	return rss_above(before);
}

static void check_holes_are_purged(void)
{
	size_t used = rss_after_growing_past_holes("128M");

	check(used < 113 * MiB, "%zu MiB resident", used / MiB);
}

TEST(without_a_limit_free_pages_stay, .conf = HOARD "limit:off")
{
	size_t used = rss_after_growing_past_holes("off");

	check(used > 119 * MiB, "only %zu MiB: the other tests prove nothing", used / MiB);
}

TEST(near_the_limit_they_go_at_once, .conf = HOARD)
{
	check_holes_are_purged();
}

TEST(far_from_it_an_eighth_may_stay_free, .conf = HOARD "limit:128M")
{
	size_t before = rss(), kept;

	list_grow(NULL, 4 * MiB, MiB);
	list_free(list_grow(NULL, 60 * MiB, MiB));
	kept = rss_above(before + 4 * MiB);
	check(kept > 10 * MiB && kept < 20 * MiB, "%zu MiB are kept", kept / MiB);
}

static void *exceed(void *unused)
{
	void *list = list_mixed(16 * MiB);

	churn(20000);
	list_free(list);
	return unused;
}

TEST(no_allocation_fails_above_it, .conf = "limit:1M")
{
	run_threads(4, exceed);
}

TEST(pressure_ends_with_its_cause, .conf = HOARD "limit:64M")
{
	void *cause = list_grow(NULL, 60 * MiB, MiB);

	check(!keeps_free_pages(), "free pages were kept under pressure");
	list_free(cause);
	for (double deadline = now() + 20; !keeps_free_pages();)
		check(now() < deadline, "still under pressure");
}

TEST(caches_that_fill_under_pressure_are_emptied_for_growth, .conf = HOARD "limit:64M")
{
	u64 cached;

	list_grow(NULL, 58 * MiB, MiB);
	list_free(list_grow(NULL, 3 * MiB, 64 * KiB));
	xmalloc(MiB);
	check_eq(pcmalloc_ctl("bytes.cached", &cached, NULL), 0);
	check(cached <= MiB, "%lu KiB are cached", cached / KiB);
}

static __thread size_t discarded;

/* The library gives pages back through libc's function, which this replaces. */
int madvise(void *address, size_t size, int advice)
{
	discarded += advice == MADV_DONTNEED ? size : 0;
	return (int)syscall(SYS_madvise, address, size, advice);
}

/* An eighth of the limit is kept in holes that the last block does not fit, nor push out. */
TEST(one_call_purges_at_most_64_mib_beside_the_helper, .conf = HOARD "purge_thread:always")
{
	void *holes = NULL;

	free(xmalloc(2 * GiB));
	check_eq(pcmalloc_ctl("limit", NULL, "1G"), 0);
	for (int i = 0; i < 100; i++) {
		holes = list_grow(holes, MiB, MiB);
		xmalloc(MiB);
	}
	list_free(holes);
	for (int i = 0; i < 400; i++) {
		discarded = 0;
		xmalloc(2 * MiB);
		check(discarded <= 64 * MiB, "one call discarded %zu MiB", discarded / MiB);
	}
}

TEST(a_growing_thread_purges_beside_the_helper_too, .conf = HOARD "purge_thread:always")
{
	check_holes_are_purged();
}
