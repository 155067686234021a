// SPDX-License-Identifier: MIT
/* What ordinary programs cost in resident memory. None of these sleeps to let time help. */
#include <pcmalloc.h>

#include "load.h"
#include "process.h"

static void run_jobs(int count, size_t total, size_t size)
{
	while (count--)
		list_free(list_grow(NULL, total, size));
}

static void check_kept(size_t before, size_t most)
{
	check(rss_above(before) <= most, "%zu KiB are kept", rss_above(before) / KiB);
}

TEST(one_thread_keeps_at_most_64_mib, .one_mode = true)
{
	static const size_t sizes[] = { 100, 20000, MiB, 100 * MiB };
	size_t before = rss();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		run_jobs(4, 100 * MiB, sizes[i]);
		check_kept(before, 64 * MiB);
	}
}

TEST(a_program_keeps_little_after_one_job)
{
	size_t before = rss();

	run_jobs(1, 40 * MiB, 64 * KiB);
	check_kept(before, 6 * MiB);
}

TEST(a_forked_worker_keeps_little_however_long_it_has_worked, .one_mode = true)
{
	void *preloaded = list_grow(NULL, 200 * MiB, 64 * KiB);
	pid_t pid = fork();

	if (!pid) {
		size_t before = rss();

		run_jobs(12, 8 * MiB, 64 * KiB);
		check_kept(before, 3 * MiB);
		run_jobs(40, 8 * MiB, 64 * KiB);
		check_kept(before, 6 * MiB);

		/* A heap of its own earns the ratio, as in any process. */
		list_free(preloaded);
		preloaded = list_grow(NULL, 200 * MiB, 64 * KiB);
		run_jobs(1, 20 * MiB, 64 * KiB);
		before = fault_count();
		run_jobs(1, 20 * MiB, 64 * KiB);
		check(fault_count() - before < 500, "%zu faults", fault_count() - before);
		list_free(preloaded);
		_exit(KSFT_PASS);
	}
	reap(pid);
	list_free(preloaded);
}

TEST(dirty_max_caps_the_pages_of_a_peak_that_recurs, .conf = "dirty_max:8M", .one_mode = true)
{
	u64 dirty, lazy;

	keep_a_thread();
	for (size_t size = 1000; size <= 40 * MiB; size *= 200) {
		run_jobs(4, 80 * MiB, size);
		check(!pcmalloc_ctl("bytes.dirty", &dirty, NULL) &&
			      !pcmalloc_ctl("bytes.lazy", &lazy, NULL),
		      "no figures");
		check(dirty + lazy <= 10 * MiB, "%lu KiB of blocks of %zu", (dirty + lazy) / KiB,
		      size);
	}
}

TEST(a_ratio_of_zero_keeps_no_page, .conf = "dirty_ratio:0", .one_mode = true)
{
	u64 dirty;

	keep_a_thread();
	run_jobs(20, 8 * MiB, MiB);
	check_eq(pcmalloc_ctl("bytes.dirty", &dirty, NULL), 0);
	check_eq(dirty, 0);
}

TEST(a_child_does_not_keep_what_its_parents_helper_allowed, .conf = "dirty_decay:1h",
     .one_mode = true)
{
	size_t before = rss();
	u64 credit;
	pid_t pid;

	keep_a_thread();
	run_jobs(3, 120 * MiB, MiB);
	check_eq(pcmalloc_ctl("retention.credit", &credit, NULL), 0);
	check(credit > 100 * MiB && rss_above(before) > 100 * MiB, "the parent kept little");
	pid = fork();
	if (!pid) {
		check_kept(before, 64 * MiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
}

TEST(buffers_cost_the_pages_that_are_written, .one_mode = true)
{
	list_grow(NULL, 16 * MiB, 200);
	for (size_t size = 16 * KiB; size <= 128 * KiB; size *= 2) {
		size_t before = rss();

		/* Small blocks in between keep asking for huge pages. */
		for (int i = 0; i < 1000; i++) {
			memset(opaque(i % 2 ? malloc(size) : calloc(1, size)), 1, 200);
			memset(xmalloc(1000), 1, 1000);
		}
		check_kept(before, 1000 * (getpagesize() * 5 / 4 + 2 * KiB) + 3 * MiB);
	}
}

TEST(zeroed_tables_stay_untouched_when_they_are_replaced, .one_mode = true)
{
	size_t before = rss();
	char *tables[64] = { 0 };
	u64 state = new_seed();

	for (int round = 0; round < 500; round++) {
		char **table = &tables[round % ARRAY_SIZE(tables)];

		free(*table);
		*table = opaque(calloc(1, MiB));
		check(round % 50 || filled_with(*table, 0, MiB), "a table is not zero");
		(*table)[next_random(&state) % MiB] = 1;
	}
	check_kept(before, 64 * 4 * getpagesize() + 2 * MiB);
}

/* Frees most of many small blocks, moves to @cpu unless that is -1, and takes as much again. */
static void refill_around_survivors(int cpu)
{
	static void *blocks[64 * MiB / 128];
	size_t before;

	if (getpagesize() > 4096)
		skip("the runs of this class are no longer than a page here");
	memset(blocks, 0, sizeof(blocks));
	before = rss();
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		blocks[i] = memset(xmalloc(128), 1, 128);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		if (i % 128)
			free(blocks[i]);
	check(cpu < 0 || pin(pthread_self(), cpu), "cannot move");
	list_grow(NULL, 64 * MiB, 1000);
	check_kept(before, 96 * MiB);
}

TEST(pages_between_survivors_serve_another_size, .one_mode = true)
{
	refill_around_survivors(-1);
}

TEST(pages_between_survivors_serve_another_arena, .one_mode = true,
     .conf = "share_arenas:off,dirty_decay:1h")
{
	int cpus[CPU_SETSIZE];
	uint64_t arenas;

	if (allowed_cpus(cpus) < 2 || !pin(pthread_self(), cpus[0]))
		skip("needs two CPUs");
	keep_a_thread();
	refill_around_survivors(cpus[1]);
	check(!pcmalloc_ctl("arena.count", &arenas, NULL) && arenas > 1, "the CPUs share an arena");
}

TEST(a_huge_work_buffer_is_not_faulted_in_for_every_job, .conf = "dirty_decay:1h", .one_mode = true)
{
	size_t before;

	keep_a_thread();
	run_jobs(3, 40 * MiB, 40 * MiB);
	before = fault_count();
	run_jobs(5, 40 * MiB, 40 * MiB);
	check(fault_count() - before < 200, "%zu faults", fault_count() - before);
}

TEST(a_huge_block_may_be_freed_with_its_guard_page, .one_mode = true)
{
	keep_a_thread();
	for (int round = 0; round < 5; round++) {
		char *stack = memset(valloc(32 * MiB), 1, 32 * MiB);

		check(!mprotect(stack, getpagesize(), PROT_NONE), "mprotect: %m");
		free(stack);
	}
}

TEST(a_hopeless_request_does_not_trim, .one_mode = true)
{
	u64 before, after;

	run_jobs(1, 100 * KiB, 100);
	check_eq(pcmalloc_ctl("bytes.cached", &before, NULL), 0);
	if (opaque(malloc(1UL << 46)))
		skip("the kernel overcommits without limit");
	check_eq(pcmalloc_ctl("bytes.cached", &after, NULL), 0);
	check(before && after == before, "the caches went from %lu to %lu bytes", before, after);
}

TEST(destroyed_heaps_leave_nothing_behind, .one_mode = true, .timeout = 120)
{
	static struct pcmalloc_heap *heaps[PCMALLOC_HEAPS_MAX];
	size_t before = rss();

	for (size_t i = 0; i < ARRAY_SIZE(heaps); i++) {
		check_eq(pcmalloc_heap_create(&heaps[i], PCMALLOC_SOURCE_ANONYMOUS, NULL), 0);
		memset(pcmalloc_heap_malloc(heaps[i], 100), 1, 100);
	}
	for (size_t i = 0; i < ARRAY_SIZE(heaps); i++)
		pcmalloc_heap_destroy(heaps[i]);
	malloc_trim(0);
	check_kept(before, MiB);
}

static void dirty_then_calloc(void)
{
	xmalloc(100);
	for (size_t size = 40 * MiB; size > 10 * KiB; size /= 3) {
		for (int round = 0; round < 2; round++) {
			void *block = opaque(calloc(1, size));

			check(block && filled_with(block, 0, size), "calloc(%zu) is not zero",
			      size);
			free(memset(block, 1, size));
			malloc_trim(0);
		}
	}
}

TEST(calloc_is_zero_where_discarding_only_pretends, .one_mode = true)
{
	dirty_then_calloc();
	refuse_call(SYS_madvise, 0);
	dirty_then_calloc();
}

/* Of the free runs, only the buffer's has whole steps, which a shrinking heap would rather give up. */
TEST(stale_holes_go_before_a_buffer_that_is_in_use, .one_mode = true)
{
	void *documents[126];
	size_t before;

	for (size_t i = 0; i < ARRAY_SIZE(documents); i++)
		documents[i] = memset(xmalloc(1900 * KiB), 1, 1900 * KiB);
	before = fault_count();
	for (size_t i = 0; i < ARRAY_SIZE(documents); i += 2) {
		for (int use = 0; use < 10; use++)
			free(memset(xmalloc(8000 * KiB), 1, 8000 * KiB));
		free(documents[i]);
	}
	check(fault_count() - before < 10000, "%zu faults", fault_count() - before);
}
