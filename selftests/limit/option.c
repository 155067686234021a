// SPDX-License-Identifier: GPL-2.0
/* The option "limit". Decay is set so slow that only the limit can bring memory back. */
#include <pcmalloc.h>
#include <sys/stat.h>

#include "load.h"
#include "process.h"

#define HOARD "dirty_ratio:10000,dirty_decay:1h,"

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

/* Whether 3 MiB stay resident once freed. Under pressure, next to nothing does. */
static bool keeps_free_pages(void)
{
	void *list = list_grow(NULL, 3 * MiB, 64 * KiB);
	size_t full = rss();

	list_free(list);
	return rss() + MiB > full;
}

TEST(pressure_ends_with_its_cause, .conf = HOARD "limit:64M")
{
	void *cause = list_grow(NULL, 60 * MiB, MiB);

	check(!keeps_free_pages(), "free pages were kept under pressure");
	list_free(cause);
	for (double deadline = now() + 20; !keeps_free_pages();)
		check(now() < deadline, "still under pressure");
}

TEST(a_growing_thread_purges_beside_the_helper_too, .conf = HOARD "purge_thread:always")
{
	check_holes_are_purged();
}

/* A made-up cgroup, for a process in a mount namespace of its own. */
static void claim_a_limit_of_32_mib(void)
{
	hide_proc_and_sys();
	mkdir("/proc/self", 0755);
	mkdir("/sys/fs", 0755);
	mkdir("/sys/fs/cgroup", 0755);
	dprintf(creat("/proc/self/cgroup", 0644), "0::/\n");
	dprintf(creat("/sys/fs/cgroup/memory.max", 0644), "%lu\n", 32 * MiB);
}

static u64 limit_in_force(void)
{
	struct pcmalloc_stats stats;

	pcmalloc_stats_get(&stats, sizeof(stats));
	return stats.limit;
}

TEST(the_cgroups_limit_is_known_with_the_first_thread, .conf = "purge_thread:off")
{
	claim_a_limit_of_32_mib();
	keep_a_thread();
	check_eq(limit_in_force(), 32 * MiB);
	check_eq(pcmalloc_ctl("limit", NULL, "off"), 0);
	check_eq(limit_in_force(), 0);
	check_eq(pcmalloc_ctl("limit", NULL, "auto"), 0);
	check_eq(limit_in_force(), 32 * MiB);
}

TEST(a_limit_that_the_process_outlives_has_been_raised)
{
	claim_a_limit_of_32_mib();
	keep_a_thread();
	list_grow(NULL, 24 * MiB, MiB);
	usleep(600000);
	check_eq(limit_in_force(), 32 * MiB);
	list_grow(NULL, 24 * MiB, MiB);
	await(!limit_in_force());
}
