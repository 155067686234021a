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
	size_t size = large_pages(run) * PAGE_BYTES;

	run->medium_class =
		run->colour && arena->cached && is_medium_size(size) ? medium_class(size) : 0;
}

static void map_small_run(const struct arena *arena, struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	/* Neighbours read the entries at both ends, which are right already. */
	for (size_t page = run->page + 1; page < run_end(run) - 1; page++)
		chunk->run_of[page] = run - chunk->runs;
	if (arena->cached)
		memset(&chunk->class_of[run->page], run->class, run->pages);
}

/* Kept pages go before fresh ones are touched. */
static void finish_taking(struct arena *arena, const struct run_request *request,
			  const struct preparation *todo)
{
	page_heap_unlock(&arena->pages);
	purge_if_due(arena, 0);
	if (unlikely(take_needs_preparing(request, todo)) && todo->chunk)
		take_prepare(request, todo);
}

size_t runs_try_alloc(struct arena *arena, const struct run_request *request, struct run **runs,
		      size_t count, bool may_sleep)
{
	struct page_heap *heap = &arena->pages;
	struct preparation todo = { .dense = thp_wanted(heap, request->kind, request->pages) };
	enum lock_outcome outcome = page_heap_lock_or_give_up(heap, may_sleep);
	size_t taken;

	if (unlikely(outcome == LOCK_BUSY))
		return STALLED;
	taken = take_runs(heap, request, runs, count, &todo);
	finish_taking(arena, request, &todo);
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
static size_t take_kept(struct arena *arena, struct run_request request, struct run **runs,
			size_t count)
{
	struct arena *each = arena;
	size_t taken;

	request.kept_only = true;
	for (int tries = 0; tries < DETOUR_ARENAS && (!tries || each != arena); tries++) {
		if (all_kept(&each->pages.counts) >= request.pages &&
		    (taken = runs_try_alloc(each, &request, runs, count, false)) &&
		    taken != STALLED)
			return taken;
		each = load_acquire(each->next_on_node);
	}
	return 0;
}

size_t runs_alloc(struct arena *arena, const struct run_request *request, struct run **runs,
		  size_t count)
{
	struct detour detour = detour_from(arena);
	size_t taken;

	if (READ_ONCE(arena->next_on_node) != arena &&
	    (taken = take_kept(arena, *request, runs, count)))
		return taken;
	while ((taken = runs_try_alloc(detour.arena, request, runs, count, detour.may_sleep)) ==
	       STALLED)
		detour_next(&detour);
	return taken;
}

static void free_to_arena(struct arena *arena, struct run **runs, size_t count, size_t pages)
{
	struct page_heap *heap = &arena->pages;
	enum lock_outcome outcome = page_heap_lock_or_give_up(heap, !arena->cached);

	if (likely(outcome != LOCK_BUSY) || !page_heap_defer(heap, runs, count)) {
		outcome = outcome ?: page_heap_lock(heap);
		for (size_t i = 0; i < count; i++)
			page_heap_release(heap, runs[i]);
		page_heap_unlock(heap);
	}
	purge_if_due(arena, pages);
	placement_note(arena, outcome);
}

void runs_free(struct run **runs, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		struct arena *arena = arena_of(runs[first]);
		size_t pages = 0;

		for (; end < count && arena_of(runs[end]) == arena; end++) {
			struct run *run = runs[end];

			pages += run->pages;
			if (run->class)
				memset(&chunk_of(run)->class_of[run->page], 0, run->pages);
		}
		free_to_arena(arena, runs + first, end - first, pages);
	}
}

/* Drops the lock. */
static void shrink(struct arena *arena, struct run *run, size_t pages)
{
	struct run *tail = page_heap_split(run, pages);

	pages = tail->pages;
	poison_freed(run_address(tail), run_bytes(tail));
	counter_sub(arena->pages.large, pages);
	counter_add(arena->pages.freed, pages);
	page_heap_release(&arena->pages, tail);
	page_heap_unlock(&arena->pages);
	purge_if_due(arena, pages);
}

bool run_resize(struct run *run, size_t pages)
{
	struct arena *arena = arena_of(run);
	struct run_request gain = { .pages = less(pages, large_pages(run)) };
	struct preparation todo = { 0 };
	bool resized = true;

	if (pages == large_pages(run))
		return true;
	gain.kind = run->colour && gain.pages ?
			    density_of_growth(large_block(run), large_pages(run) * PAGE_BYTES,
					      pages * PAGE_BYTES) :
			    DENSITY_UNKNOWN;
	todo.dense = gain.pages && thp_wanted(&arena->pages, gain.kind, gain.pages);
	/* The caller can still copy the block, to another arena. */
	if (!page_heap_lock_or_give_up(&arena->pages, !arena->cached || !gain.pages))
		return false;
	if (gain.pages) {
		resized = take_following(&arena->pages, run, gain.pages, &todo);
		finish_taking(arena, &gain, &todo);
	} else {
		shrink(arena, run, pages + !!run->colour);
	}
	set_medium_class(arena, run);
	return resized;
}
