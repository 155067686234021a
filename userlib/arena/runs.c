// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/placement.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "pages/poison.h"
#include "pages/thp.h"

/* Aligned blocks are not cached: they leave a hole that only the page heap can give to the next. */
static void set_medium_class(const struct arena *arena, struct run *run)
{
	bool cached = run->colour && arena->serves_cpus && is_medium_size(run->size) &&
		      run->size == class_size(medium_class(run->size));

	run->medium_class = cached ? medium_class(run->size) : 0;
}

static void map_small_run(const struct arena *arena, struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	/* Neighbours read the entries at both ends, which are right already. */
	for (size_t page = run->page + 1; page < run_end(run) - 1; page++)
		chunk->run_of[page] = run - chunk->runs;
	if (arena->serves_cpus)
		memset(&chunk->class_of[run->page], run->class, run->pages);
}

/* Kept pages go before fresh ones are touched. */
static void unlock_and_prepare(struct arena *arena, const struct run_request *request,
			       const struct preparation *todo, size_t freed)
{
	page_heap_unlock(&arena->pages);
	purge_if_due(arena, freed);
	if (unlikely(take_needs_preparing(request, todo)) && todo->chunk)
		take_prepare(request, todo);
}

size_t runs_try_alloc(struct arena *arena, const struct run_request *request, struct run **runs,
		      size_t count, bool may_sleep)
{
	struct page_heap *heap = &arena->pages;
	struct preparation todo = { .dense = thp_wanted(heap, request->kind,
							request_pages(request)) };
	enum lock_outcome outcome = page_heap_lock_or_give_up(heap, may_sleep);
	size_t taken;

	if (unlikely(outcome == LOCK_BUSY))
		return STALLED;
	taken = take_runs(heap, request, runs, count, &todo);
	unlock_and_prepare(arena, request, &todo, 0);
	placement_note(arena, outcome);
	for (size_t i = 0; i < taken; i++) {
		if (request->class)
			map_small_run(arena, runs[i]);
		else
			set_medium_class(arena, runs[i]);
	}
	return taken;
}

/* Kept pages that a neighbour has are cheaper than fresh ones, for which it would give them back. */
static struct run *take_kept(struct arena *arena, struct run_request request)
{
	struct arena *near[DETOUR_ARENAS];
	size_t count = arena_and_neighbours(arena, near);
	struct run *run;

	request.kept_only = true;
	for (size_t i = 0; count > 1 && i < count; i++)
		if (all_kept(&near[i]->pages.counts) >= request_pages(&request) &&
		    runs_try_alloc(near[i], &request, &run, 1, false) == 1)
			return run;
	return NULL;
}

struct run *run_alloc(struct arena *arena, const struct run_request *request)
{
	struct run *run = take_kept(arena, *request);
	struct detour detour = detour_from(arena);

	while (!run && runs_try_alloc(detour.arena, request, &run, 1, detour.may_sleep) == STALLED)
		detour_next(&detour);
	return run;
}

static void note_density(struct page_heap *heap, const struct run *run)
{
	if (!thp_is_possible(heap) || !thp_suits_heap(heap, run->pages))
		return;
	if (run->class)
		density_freed(heap->density, density_of_small(class_size(run->class)),
			      run_address(run), run->pages);
	else
		density_freed(heap->density, run->density, large_block(run), PAGES(run->size));
}

size_t runs_put_back(struct arena *arena, struct run **runs, size_t count)
{
	struct page_heap *heap = &arena->pages;
	enum lock_outcome outcome;
	size_t pages = 0;

	for (size_t i = 0; i < count; i++) {
		struct run *run = runs[i];

		pages += run->pages;
		note_density(heap, run);
		if (run->class)
			memset(&chunk_of(run)->class_of[run->page], 0, run->pages);
	}
	outcome = page_heap_lock_or_give_up(heap, !arena->serves_cpus);
	if (likely(outcome != LOCK_BUSY) || !page_heap_defer(heap, runs, count)) {
		outcome = outcome ?: page_heap_lock(heap);
		for (size_t i = 0; i < count; i++)
			page_heap_release(heap, runs[i]);
		page_heap_unlock(heap);
	}
	placement_note(arena, outcome);
	return pages;
}

void runs_free(struct run **runs, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct arena *arena = arena_of(runs[first]);

		while (end < count && arena_of(runs[end]) == arena)
			end++;
		purge_if_due(arena, runs_put_back(arena, runs + first, end - first));
	}
}

static void free_tail(struct page_heap *heap, struct run *run, size_t pages)
{
	struct run *tail = page_heap_split(run, pages);

	poison_freed(run_address(tail), run_bytes(tail));
	counter_add(heap->freed, tail->pages);
	page_heap_release(heap, tail);
}

bool run_resize(struct run *run, size_t size)
{
	struct arena *arena = arena_of(run);
	struct page_heap *heap = &arena->pages;
	size_t pages = size_to_pages(run->colour + size), gain = sub_or_zero(pages, run->pages);
	size_t loss = sub_or_zero(run->pages, pages);
	const struct run_request request = { .size = gain * PAGE_BYTES, .kind = run->density };
	struct preparation todo = { .dense = gain && thp_wanted(heap, request.kind, gain) };
	bool resized;

	/* The caller can still copy the block, to another arena. */
	if (!page_heap_lock_or_give_up(heap, !arena->serves_cpus || !gain))
		return false;
	resized = !gain || take_following(heap, run, &request, &todo);
	if (resized) {
		counter_add(heap->large_bytes, size - run->size);
		WRITE_ONCE(run->size, size);
		set_medium_class(arena, run);
	}
	if (loss)
		free_tail(heap, run, pages);
	unlock_and_prepare(arena, &request, &todo, loss);
	return resized;
}
