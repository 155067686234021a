// SPDX-License-Identifier: GPL-2.0
/* Free pages that are kept do not raise the peak, and serve whichever thread comes next. */
#include "load.h"
#include "process.h"

#define LIVE (60 * MiB)

static void fill_and_free_in_changing_sizes(void)
{
	static const size_t sizes[] = { 700, 70 * KiB, 3 * MiB, LIVE };
	u64 state = new_seed();
	size_t peak;

	for (int round = 0; round < 16; round++)
		list_free(list_grow(NULL, LIVE, sizes[next_random(&state) % ARRAY_SIZE(sizes)]));
	peak = proc_number("/proc/self/status", "VmHWM:") * KiB;
	check(peak < LIVE + 14 * MiB, "the peak is %zu MiB", peak / MiB);
}

TEST(with_one_thread, .one_mode = true)
{
	fill_and_free_in_changing_sizes();
}

TEST(with_a_helper, .one_mode = true, .timeout = 120)
{
	keep_a_thread();
	fill_and_free_in_changing_sizes();
}

static void *one_job(void *arg)
{
	list_free(list_grow(NULL, 16 * MiB, 5000));
	return arg;
}

/* Small pages make every page that was given back count as a fault. */
TEST(threads_that_come_and_go_inherit_the_demand, .conf = "huge_pages:off,dirty_decay:1h")
{
	size_t before;

	for (int wave = 0; wave < 8; wave++)
		run_threads(1, one_job);
	before = fault_count();
	for (int wave = 0; wave < 8; wave++)
		run_threads(1, one_job);
	check(fault_count() - before < 16 * MiB / 4096, "%zu faults", fault_count() - before);
}

TEST(mallopt_keeps_a_reserve, .conf = "huge_pages:off,dirty_decay:20ms,lazy_decay:20ms")
{
	size_t before;

	keep_a_thread();
	check_eq(mallopt(M_TRIM_THRESHOLD, -1), 1);
	check_eq(mallopt(M_MMAP_MAX, 0), 1);
	free(opaque(memset(xmalloc(100 * MiB), 1, 100 * MiB)));
	usleep(200000);
	before = fault_count();
	list_free(list_grow(NULL, 70 * MiB, 3000));
	list_free(list_grow(NULL, 70 * MiB, MiB));
	check(fault_count() - before < 500, "%zu faults", fault_count() - before);
	malloc_trim(0);
	check(rss() < 20 * MiB, "%zu MiB are left after a trim", rss() / MiB);
}

TEST(a_new_cpus_cache_comes_out_of_the_reserve, .one_mode = true, .conf = "rseq:cpu")
{
	int cpus[CPU_SETSIZE];
	size_t before;

	if (allowed_cpus(cpus) < 2 || !pin(pthread_self(), cpus[0]))
		skip("needs two CPUs");
	check(mallopt(M_TRIM_THRESHOLD, -1) && mallopt(M_MMAP_MAX, 0), "mallopt refused");
	free(opaque(memset(xmalloc(40 * MiB), 1, 40 * MiB)));
	churn(5000);
	check(pin(pthread_self(), cpus[1]), "cannot move");
	before = fault_count();
	churn(5000);
	check(fault_count() - before < 8, "%zu faults", fault_count() - before);
}

TEST(a_trim_after_each_request_costs_few_faults, .one_mode = true)
{
	double began = now();
	size_t before = fault_count(), trims_due;

	for (int request = 0; request < 2000; request++) {
		list_free(list_grow(NULL, 64 * KiB, 500));
		malloc_trim(0);
	}
	trims_due = 2 + (size_t)((now() - began) * 10);
	check(fault_count() - before < trims_due * 100, "%zu faults", fault_count() - before);
}

/* The unwritten block leaves a gap below the peak, in which both kinds of page could stay. */
TEST(a_kept_mapping_makes_way_for_other_blocks, .one_mode = true, .conf = "dirty_decay:1h")
{
	size_t before = rss();

	keep_a_thread();
	free(xmalloc(4 * LIVE));
	for (int round = 0; round < 8; round++)
		list_free(list_grow(NULL, LIVE, LIVE));
	check(rss_above(before) > LIVE / 2, "the mapping was not kept");
	list_grow(NULL, LIVE, 700);
	check(rss_above(before) < LIVE + 14 * MiB, "%zu MiB", rss_above(before) / MiB);
}
