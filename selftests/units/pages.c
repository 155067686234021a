// SPDX-License-Identifier: GPL-2.0
/* Runs of pages: best fit, coalescing, resizing, empty chunks and the stages of purging. */
#include "fixture.h"
#include "pcmalloc.h"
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
		give_pages(holes[i]);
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
	give_pages(runs[0]);
	give_pages(runs[2]);
	give_pages(runs[1]);
	check_eq(arena->pages.counts.active, 20);
	check_eq(take_pages(arena, 60), runs[0]);
}

TEST(resizing_stops_at_a_live_neighbour)
{
	struct arena *arena = new_arena();
	char *block = take_pages(arena, 20), *gap = take_pages(arena, 20);

	take_pages(arena, 20);
	check(!run_resize(run_of(block), 21 * PAGE_BYTES), "grew over a live run");
	give_pages(gap);
	check(run_resize(run_of(block), 40 * PAGE_BYTES), "did not grow into a free run");
	check(!run_resize(run_of(block), 41 * PAGE_BYTES), "grew past the free run");
	check(run_resize(run_of(block), 10 * PAGE_BYTES), "did not shrink");
	check_eq(arena->pages.counts.active, 30);
	check_eq(take_pages(arena, 30), block + 10 * PAGE_BYTES);
}

TEST(of_empty_chunks_only_the_growing_one_stays, .conf = "dirty_ratio:0")
{
	struct arena *arena = new_arena();
	char *blocks[4];

	for (int i = 0; i < 4; i++)
		blocks[i] = take_pages(arena, PAGES(LARGE_MAX));
	for (int i = 0; i < 4; i++)
		give_pages(blocks[i]);
	for (int i = 0; i < 4; i++)
		check_eq(is_mapped(chunk_of(blocks[i])), i == 3);
	purge_all(arena, true);
	check_eq(chunk_mapped_bytes, 0);
}

TEST(pages_go_from_dirty_to_lazy_to_clean, .conf = "huge_pages:off")
{
	struct arena *arena = new_arena();
	char *block = take_written(arena, 256);
	size_t resident;

	need_small_pages();
	demand_set_attended(true);
	take_written(arena, 10);
	give_pages(block);
	purge_tick(3000);
	check_eq(arena->pages.counts.kept[STAGE_DIRTY], 256);
	purge_tick(6000);
	check_eq(arena->pages.counts.kept[STAGE_DIRTY], 0);
	check_eq(arena->pages.counts.kept[STAGE_LAZY], 256);
	/* The kernel marks pages in batches. */
	check(rollup("LazyFree:") > 128 * PAGE_BYTES, "the kernel holds no lazy pages");

	resident = rollup("Anonymous:");
	purge_tick(9000);
	check_eq(arena->pages.counts.kept[STAGE_LAZY], 256);
	purge_tick(12000);
	check_eq(arena->pages.counts.kept[STAGE_LAZY], 0);
	check(rollup("Anonymous:") < resident - 200 * PAGE_BYTES, "the pages are still resident");
	check(filled_with(block, 0, 256 * PAGE_BYTES), "clean pages are not zero");
}

/* With two arenas, one may free 512 KiB before it reports, which also lowers the cap by 128. */
TEST(dirty_pages_stay_under_the_cap)
{
	struct arena *arena = new_arena();
	char *blocks[RUNS];

	for (int i = 0; i < RUNS; i++)
		blocks[i] = take_pages(arena, 64);
	for (int i = 0; i < RUNS; i++) {
		if (i % 10)
			give_pages(blocks[i]);
		check(arena->pages.counts.kept[STAGE_DIRTY] <=
			      arena->pages.counts.active / 4 + PAGES(MiB + 640 * KiB),
		      "%zu pages are dirty", arena->pages.counts.kept[STAGE_DIRTY]);
	}
	check(arena->pages.counts.kept[STAGE_DIRTY], "nothing is kept");
}

TEST(marks_agree_with_a_byte_for_each_page)
{
	static struct chunk chunk;
	static u8 model[1000];
	u64 state = new_seed();

	for (int round = 0; round < 20000; round++) {
		size_t first = next_random(&state) % 700, pages = next_random(&state) % 300,
		       count = 0;
		enum page_state chosen = next_random(&state) % 4;
		size_t end = first + pages;

		for (size_t page = first; page < first + pages; page++)
			count += model[page] == chosen;
		check_eq(marks_count(&chunk, first, pages, chosen), count);
		while (end > first && (model[end - 1] == chosen) != round % 2)
			end--;
		check_eq(marks_skip_back(&chunk, first, first + pages, chosen, round % 2), end);
		marks_set(&chunk, first, pages, chosen);
		memset(model + first, chosen, pages);
	}
}

TEST(an_aligned_run_takes_the_exact_hole)
{
	const struct run_request request = { .size = 16 * PAGE_BYTES, .alignment = 16 };
	struct arena *arena = new_arena();
	struct run *runs[3];
	char *hole;

	check_eq(runs_try_alloc(arena, &request, runs, 3, true), 3);
	hole = run_address(runs[1]);
	check_eq((uintptr_t)hole % (16 * PAGE_BYTES), 0);
	runs_free(&runs[1], 1);
	check_eq(run_address(run_alloc(arena, &request)), hole);
}

TEST(a_run_at_the_end_of_its_chunk_grows_in_place)
{
	char *block = take_pages(new_arena(), 20);

	check(run_resize(run_of(block), LARGE_MAX), "the chunk did not grow");
	memset(block, 1, LARGE_MAX);
}

TEST(one_free_gives_back_its_share_of_the_excess_and_no_more, .conf = "dirty_ratio:10000")
{
	struct arena *arena = new_arena();
	size_t *dirty = &arena->pages.counts.kept[STAGE_DIRTY];
	char *blocks[RUNS];

	for (int i = 0; i < 100; i++)
		blocks[i] = take_pages(arena, 256);
	for (int i = 0; i < 100; i += 2)
		give_pages(blocks[i]);
	check_eq(pcmalloc_ctl("dirty_ratio", NULL, "0"), 0);
	give_pages(blocks[1]);
	check(*dirty < PAGES(50 * MiB) && *dirty >= PAGES(45 * MiB), "%zu pages are left", *dirty);
	for (u64 now_ms = 1000; purge_tick(now_ms) != PURGE_NOTHING_KEPT; now_ms += 10)
		check(now_ms < 5000, "ticks do not work the excess off");
	check_eq(*dirty, 0);
}
