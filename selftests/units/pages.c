// SPDX-License-Identifier: GPL-2.0
/* Runs of pages: best fit, coalescing, resizing, the spare chunk and the stages of purging. */
#include "arena/purge.h"
#include "fixture.h"
#include "process.h"

#define RUNS 300

TEST(best_fit_agrees_with_a_search)
{
	static struct run runs[RUNS];
	static struct free_runs set;
	u64 state = new_seed();

	for (int round = 0; round < 50000; round++) {
		struct run *run = &runs[next_random(&state) % RUNS], *found;
		size_t most = round % 2 ? 200 : CHUNK_PAGES - 1, best = 0;
		size_t wanted = 1 + next_random(&state) % most;

		if (run->pages)
			free_runs_del(&set, run);
		run->pages = next_random(&state) % 3 ? 0 : 1 + next_random(&state) % most;
		if (run->pages)
			free_runs_add(&set, run);
		for (int i = 0; i < RUNS; i++)
			if (runs[i].pages >= wanted && (!best || runs[i].pages < best))
				best = runs[i].pages;
		found = free_runs_best_fit(&set, wanted);
		check_eq(found ? found->pages : 0, best);
	}
}

static char *take_written(struct arena *arena, size_t pages)
{
	return memset(take_pages(arena, pages), 1, pages * PAGE_BYTES);
}

TEST(the_smallest_hole_is_used)
{
	static const size_t lengths[] = { 60, 20, 40 };
	struct arena *arena = new_arena();
	char *holes[3];

	for (int i = 0; i < 3; i++) {
		holes[i] = take_pages(arena, lengths[i]);
		take_pages(arena, 10);
	}
	for (int i = 0; i < 3; i++)
		run_free_large(holes[i]);
	check_eq(take_pages(arena, 30), holes[2]);
	check_eq(take_pages(arena, 20), holes[1]);
	check_eq(take_pages(arena, 50), holes[0]);
}

TEST(neighbours_coalesce)
{
	struct arena *arena = new_arena();
	char *runs[4];

	for (int i = 0; i < 4; i++)
		runs[i] = take_pages(arena, 20);
	run_free_large(runs[0]);
	run_free_large(runs[2]);
	run_free_large(runs[1]);
	check_eq(arena->pages.active, 20);
	check_eq(take_pages(arena, 60), runs[0]);
}

TEST(resizing_stops_at_a_live_neighbour)
{
	struct arena *arena = new_arena();
	char *block = take_pages(arena, 20), *gap = take_pages(arena, 20);

	take_pages(arena, 20);
	check(!run_resize_large(run_of(block), 21 * PAGE_BYTES), "grew over a live run");
	run_free_large(gap);
	check(run_resize_large(run_of(block), 40 * PAGE_BYTES), "did not grow into a free run");
	check(!run_resize_large(run_of(block), 41 * PAGE_BYTES), "grew past the free run");
	check(run_resize_large(run_of(block), 10 * PAGE_BYTES), "did not shrink");
	check_eq(arena->pages.active, 30);
	check_eq(take_pages(arena, 30), block + 10 * PAGE_BYTES);
}

TEST(one_spare_chunk_is_kept, .conf = "dirty_ratio:0")
{
	struct arena *arena = new_arena();
	char *blocks[4];
	int kept = 0;

	for (int i = 0; i < 4; i++)
		blocks[i] = take_pages(arena, LARGE_MAX / PAGE_BYTES);
	for (int i = 0; i < 4; i++)
		run_free_large(blocks[i]);
	for (int i = 0; i < 4; i++)
		kept += chunk_of(blocks[i]) != arena->pages.growing &&
			is_mapped(chunk_of(blocks[i]));
	check_eq(kept, 1);
	purge_all(arena);
	check_all_chunks_retired();
}

TEST(pages_go_from_dirty_to_lazy_to_clean, .conf = "huge_pages:off")
{
	struct arena *arena = new_arena();
	char *block = take_written(arena, 256);
	size_t resident;

	if (getpagesize() != PAGE_BYTES)
		skip("the counts are exact only with 4 KiB pages");
	take_written(arena, 10);
	run_free_large(block);
	purge_tick_dirty(arena, true);
	check_eq(arena->pages.dirty, 256);
	purge_tick_dirty(arena, true);
	check_eq(arena->pages.dirty, 0);
	check_eq(arena->pages.lazy, 256);
	/* The kernel marks pages in batches. */
	check(rollup("LazyFree:") > 128 * PAGE_BYTES, "the kernel holds no lazy pages");

	resident = rollup("Anonymous:");
	purge_tick_lazy(arena);
	check_eq(arena->pages.lazy, 256);
	purge_tick_lazy(arena);
	check_eq(arena->pages.lazy, 0);
	check(rollup("Anonymous:") < resident - 200 * PAGE_BYTES, "the pages are still resident");
	check(filled_with(block, 0, 256 * PAGE_BYTES), "clean pages are not zero");
}

TEST(dirty_pages_stay_under_the_cap)
{
	struct arena *arena = new_arena();
	char *blocks[RUNS];

	for (int i = 0; i < RUNS; i++)
		blocks[i] = take_written(arena, 64);
	for (int i = 0; i < RUNS; i++) {
		if (i % 10)
			run_free_large(blocks[i]);
		check(arena->pages.dirty <= purge_dirty_cap(&arena->pages), "%zu pages are dirty",
		      arena->pages.dirty);
	}
	check(arena->pages.purged, "nothing was purged");
}
