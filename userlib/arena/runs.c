// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/growth.h"
#include "arena/placement.h"
#include "arena/poison.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "arena/thp.h"
#include "arena/zeroing.h"
#include "base/os.h"

/* A growing block would rather have a hole this many times its length, to grow into. */
#define GROWING_ROOM 2

/* What is left to do for new runs once the lock is dropped. */
struct chores {
	size_t written_from, written_to; /* the pages that may not be zero */
	struct run *on_huge_page; /* its last page is in a step that is to be one */
	bool all_huge; /* the whole chunk is to ask for huge pages */
	bool look; /* retention wants a look at the growth */
	bool fresh; /* some pages were not resident */
};

static struct run *fit_in(struct free_runs *set, const struct wish *wish, size_t pages)
{
	struct run *roomy;

	if (unlikely(wish->alignment > 1))
		return free_runs_aligned_fit(set, pages, wish->alignment);
	roomy = unlikely(wish->growing) ? free_runs_best_fit(set, GROWING_ROOM * pages) : NULL;
	return roomy ?: free_runs_best_fit(set, pages);
}

/* Lists the pages before the first aligned one in a loose run. Returns the rest. */
static struct run *skip_to_alignment(struct page_heap *heap, struct run *run, size_t alignment)
{
	size_t skip = -(size_t)run->page & (alignment - 1);
	struct run *rest;

	if (!skip)
		return run;
	rest = page_heap_split(run, skip);
	page_heap_list(heap, run, false);
	return rest;
}

/* Makes the first @pages of a loose run active, and lists the rest. */
static void activate_front(struct page_heap *heap, struct run *run, size_t pages,
			   struct chores *chores)
{
	poison_check_pages(chunk_of(run), run->page, pages);
	if (pages < run->pages)
		page_heap_list(heap, page_heap_split(run, pages), false);
	chores->fresh |= page_heap_activate(heap, run) < pages;
}

static void find_written_pages(const struct run *run, size_t pages, struct chores *chores)
{
	const struct chunk *chunk = chunk_of(run);
	size_t from = run->page, to = marks_skip_back(chunk, from, from + pages, PAGE_CLEAN, false);

	while (from < to && page_is(chunk, from, PAGE_CLEAN))
		from++;
	chores->written_from = from;
	chores->written_to = to;
}

static enum huge_page_use huge_page_use(const struct arena *arena)
{
	struct conditions now = purge_conditions(arena);

	if (!arena->source->anonymous || os_page_size != PAGE_BYTES || option(check))
		return HUGE_PAGES_NONE;
	return retention_huge_pages(&arena->pages.retention, &arena->pages.held, &now);
}

/* Whether the first @pages of a loose run reach into a step that is clean, and should be huge. */
static bool starts_huge_page(const struct arena *arena, const struct run *run, size_t pages)
{
	size_t step = round_up(run->page, STEP_PAGES);

	return step < run->page + pages && step + STEP_PAGES <= run_end(run) &&
	       !arena->pages.reserve && huge_page_use(arena) == HUGE_PAGES_DENSE &&
	       marks_count(chunk_of(run), step, STEP_PAGES, PAGE_CLEAN) == STEP_PAGES;
}

/* NULL if too little is left, which then joins the free pages. */
static struct run *take_from_reserve(struct page_heap *heap, size_t pages)
{
	struct run *run = heap->reserve;

	heap->reserve = pages < run->pages ? page_heap_split(run, pages) : NULL;
	if (run->pages == pages)
		return run;
	page_heap_release(heap, run);
	return NULL;
}

/* Returns an active run that is still loose, or NULL. */
static struct run *take_pages(struct arena *arena, const struct wish *wish, struct chores *chores)
{
	struct page_heap *heap = &arena->pages;
	size_t pages = wish->pages + wish->coloured;
	bool dense = class_is_dense(wish->class);
	struct run *run = dense && heap->reserve ? take_from_reserve(heap, pages) : NULL;

	if (run)
		return run;
	run = fit_in(&heap->resident, wish, pages) ?: fit_in(&heap->clean, wish, pages);
	if (unlikely(!run) && !(run = grow_heap(arena, pages + less(wish->alignment, 1))))
		return NULL;
	page_heap_unlist(heap, run);
	if (unlikely(wish->alignment > 1))
		run = skip_to_alignment(heap, run, wish->alignment);
	if (unlikely(wish->zero))
		find_written_pages(run, pages, chores);
	if (dense && !chores->on_huge_page && unlikely(starts_huge_page(arena, run, pages))) {
		activate_front(heap, run, round_up(run->page + pages, STEP_PAGES) - run->page,
			       chores);
		heap->reserve = run;
		return chores->on_huge_page = take_from_reserve(heap, pages);
	}
	activate_front(heap, run, pages, chores);
	return run;
}

/*
 * Blocks that all started on a page would compete for the same sets of the CPU's cache. Going by
 * the address gives a hole the same colour each time, so its warm lines stay useful.
 */
static size_t colour_of(const struct run *run)
{
	u32 hash = (u32)((uintptr_t)run_address(run) >> PAGE_SHIFT) * 0x9e3779b1;

	return (1 + ((u64)hash * (PAGE_BYTES / CACHE_LINE - 1) >> 32)) * CACHE_LINE;
}

/* Aligned blocks are not cached: they leave a hole that only the page heap can give to the next. */
static void set_medium_class(struct run *run)
{
	bool cached = run->colour && is_medium_size(large_pages(run) * PAGE_BYTES) &&
		      chunk_of(run)->arena->cached;

	run->medium_class = cached ? medium_class(large_pages(run)) : 0;
}

static void give_kind(struct page_heap *heap, struct run *run, const struct wish *wish)
{
	run->class = wish->class;
	run->colour = wish->coloured ? colour_of(run) : 0;
	run->freed = run->sampled = false;
	set_medium_class(run);
	order_for_fork();
	WRITE_ONCE(run->kind, wish->class ? RUN_SMALL : RUN_LARGE);
	page_heap_count(heap, run, 1);
}

static void map_small_run(struct arena *arena, struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	/* Neighbours read the entries at both ends, which are right already. */
	for (size_t page = run->page + 1; page < run_end(run) - 1; page++)
		chunk->run_of[page] = run - chunk->runs;
	if (arena->cached)
		memset(&chunk->class_of[run->page], run->class, run->pages);
}

static void zero_run(struct run *run, const struct chores *chores)
{
	struct chunk *chunk = chunk_of(run);
	size_t from = chores->written_from, pages = chores->written_to - from;

	if (chores->fresh && !os_discards_are_real()) {
		from = run->page;
		pages = run->pages;
	}
	zero_sparsely(page_address(chunk, from), pages * PAGE_BYTES, chunk->source->anonymous);
}

/* Drops the lock. */
static void unlock_after_taking(struct arena *arena, struct chores *chores)
{
	if (unlikely(chores->fresh)) {
		chores->look = retention_wants_a_look(&arena->pages.retention);
		chores->all_huge = huge_page_use(arena) == HUGE_PAGES_ALL;
	}
	page_heap_unlock(&arena->pages);
	purge_settle(arena);
}

static __noinline void prepare_fresh_pages(struct arena *arena, struct run *run,
					   const struct chores *chores)
{
	if (chores->on_huge_page)
		thp_fault_in(chunk_of(chores->on_huge_page), run_end(chores->on_huge_page) - 1);
	if (chores->look)
		purge_after_growth(arena);
	if (chores->all_huge)
		thp_advise(chunk_of(run));
}

size_t runs_try_alloc(struct arena *arena, const struct wish *wish, struct run **runs, size_t count,
		      bool may_sleep)
{
	struct page_heap *heap = &arena->pages;
	enum lock_outcome outcome = page_heap_lock_or_give_up(heap, may_sleep);
	struct chores chores = { 0 };
	size_t taken = 0;

	if (unlikely(outcome == LOCK_BUSY))
		return STALLED;
	while (taken < count && (runs[taken] = take_pages(arena, wish, &chores)))
		give_kind(heap, runs[taken++], wish);
	unlock_after_taking(arena, &chores);

	placement_note(arena, outcome);
	if (unlikely(chores.fresh))
		prepare_fresh_pages(arena, runs[0], &chores);
	if (unlikely(wish->zero) && taken)
		zero_run(runs[0], &chores);
	for (size_t i = 0; wish->class && i < taken; i++)
		map_small_run(arena, runs[i]);
	return taken;
}

size_t runs_alloc(struct arena *arena, const struct wish *wish, struct run **runs, size_t count)
{
	struct detour detour = detour_from(arena);
	size_t taken;

	while ((taken = runs_try_alloc(detour.arena, wish, runs, count, detour.may_sleep)) ==
	       STALLED)
		detour_next(&detour);
	return taken;
}

/* Drops the lock, having freed @pages. */
static void unlock_after_free(struct arena *arena, size_t pages)
{
	struct conditions now = purge_conditions(arena);
	bool too_many = retention_may_order(&arena->pages.retention, &arena->pages.held, &now);

	page_heap_unlock(&arena->pages);
	if (unlikely(too_many))
		purge_after_free(arena, pages);
	else
		purge_settle(arena);
}

/* Frees the leading runs that are of one arena. Returns how many: at least one. */
static size_t free_to_arena(struct arena *arena, struct run **runs, size_t count)
{
	struct page_heap *heap = &arena->pages;
	enum lock_outcome outcome = page_heap_lock_or_give_up(heap, !arena->cached);
	size_t done = 0, pages = 0;

	if (unlikely(outcome == LOCK_BUSY)) {
		if (page_heap_defer(heap, runs[0])) {
			purge_settle(arena);
			return 1;
		}
		outcome = page_heap_lock(heap);
	}
	do {
		pages += runs[done]->pages;
		page_heap_release(heap, runs[done]);
	} while (++done < count && chunk_of(runs[done])->arena == arena);
	unlock_after_free(arena, pages);
	placement_note(arena, outcome);
	return done;
}

void runs_free(struct run **runs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (runs[i]->class)
			memset(&chunk_of(runs[i])->class_of[runs[i]->page], 0, runs[i]->pages);
	for (size_t done = 0; done < count;)
		done += free_to_arena(chunk_of(runs[done])->arena, runs + done, count - done);
}

/* Drops the lock. */
static void shrink(struct arena *arena, struct run *run, size_t pages)
{
	struct run *tail = page_heap_split(run, pages);

	set_medium_class(run);
	pages = tail->pages;
	poison_freed(run_address(tail), run_bytes(tail));
	counter_sub(arena->pages.large, pages);
	page_heap_release(&arena->pages, tail);
	unlock_after_free(arena, pages);
}

static size_t free_pages_after(const struct run *run)
{
	struct chunk *chunk = chunk_of(run);
	struct run *next = run_end(run) < chunk->mapped_pages ? run_at(chunk, run_end(run)) : NULL;

	return next && next->kind == RUN_FREE ? next->pages : 0;
}

/* Drops the lock. */
static bool expand(struct arena *arena, struct run *run, size_t extra)
{
	struct page_heap *heap = &arena->pages;
	struct chunk *chunk = chunk_of(run);
	size_t room = free_pages_after(run);
	struct chores chores = { 0 };
	bool fits;

	if (room < extra && run_end(run) + room == chunk->mapped_pages &&
	    run_end(run) + extra <= CHUNK_PAGES)
		grow_chunk(arena, chunk, extra - room);
	fits = free_pages_after(run) >= extra;
	if (fits) {
		struct run *next = run_at(chunk, run_end(run));

		page_heap_unlist(heap, next);
		activate_front(heap, next, extra, &chores);
		chunk_put_descriptor(next);
		order_for_fork();
		counter_add(run->pages, extra);
		set_medium_class(run);
		chunk->run_of[run_end(run) - 1] = run - chunk->runs;
		counter_add(heap->large, extra);
	}
	unlock_after_taking(arena, &chores);
	if (chores.fresh)
		prepare_fresh_pages(arena, run, &chores);
	return fits;
}

bool run_resize(struct run *run, size_t pages)
{
	struct arena *arena = chunk_of(run)->arena;

	pages += !!run->colour;
	if (pages == run->pages)
		return true;
	/* The caller can still copy the block, to another arena. */
	if (!page_heap_lock_or_give_up(&arena->pages, !arena->cached || pages < run->pages))
		return false;
	if (pages > run->pages)
		return expand(arena, run, pages - run->pages);
	shrink(arena, run, pages);
	return true;
}
