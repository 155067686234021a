// SPDX-License-Identifier: MIT
#include "pages/growth.h"
#include "pages/poison.h"
#include "pages/take.h"
#include "pages/thp.h"
#include "pages/zeroing.h"

/* Dense blocks pass over clean pages that are no whole step, up to this share of the active ones. */
#define PASSED_OVER_SHARE 8

static struct run *fit_in(struct free_runs *set, size_t pages, size_t alignment)
{
	return unlikely(alignment > 1) ? free_runs_aligned_fit(set, pages, alignment) :
					 free_runs_best_fit(set, pages);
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

/* The shortest range that has all the pages of @range that are (or are not) in @state. */
static struct page_range narrow(const struct chunk *chunk, struct page_range range,
				enum page_state state, bool are)
{
	range.end = marks_skip_back(chunk, range.first, range.end, state, are);
	while (range.first < range.end && page_is(chunk, range.first, state) != are)
		range.first++;
	return range;
}

static bool is_clean_step(const struct run *run, size_t step)
{
	return step >= run->page && step + STEP_PAGES <= run_end(run) &&
	       marks_count(chunk_of(run), step, STEP_PAGES, PAGE_CLEAN) == STEP_PAGES;
}

static void plan_huge_pages(const struct run *run, size_t pages, struct preparation *todo)
{
	size_t end = run->page + pages, step = round_up(run->page, STEP_PAGES);

	for (; step + STEP_PAGES <= end; step += STEP_PAGES)
		todo->clean_steps |= is_clean_step(run, step) ? steps_of(step, 1) : 0;
	todo->opens_step = step < end && is_clean_step(run, step);
}

/* Makes the first @pages of a loose run active, and lists the rest. */
static void activate_front(struct page_heap *heap, struct run *run, size_t pages,
			   const struct run_request *request, struct preparation *todo)
{
	struct chunk *chunk = todo->chunk = chunk_of(run);
	size_t claimed = pages;

	todo->taken = (struct page_range){ run->page, run->page + pages };
	poison_check_pages(chunk, run->page, pages);
	if (todo->dense && run->kept[STAGE_DIRTY] != run->pages)
		plan_huge_pages(run, pages, todo);
	if (unlikely(todo->opens_step))
		claimed = round_up(run->page + pages, STEP_PAGES) - run->page;
	if (claimed < run->pages)
		page_heap_list(heap, page_heap_split(run, claimed), false);
	if (unlikely(request->zero))
		todo->written = narrow(chunk, todo->taken, PAGE_CLEAN, false);
	if (unlikely(run->kept[STAGE_LAZY]))
		todo->lazy = narrow(chunk, todo->taken, PAGE_LAZY, true);
	todo->fresh += pages - page_heap_activate(heap, run);
	if (unlikely(todo->opens_step)) {
		if (heap->step_rest)
			page_heap_release(heap, heap->step_rest);
		heap->step_rest = page_heap_split(run, pages);
	}
}

/* NULL if too little is left, which then joins the free pages. */
static struct run *take_from_step_rest(struct page_heap *heap, size_t pages,
				       struct preparation *todo)
{
	struct run *run = heap->step_rest;

	heap->step_rest = pages < run->pages ? page_heap_split(run, pages) : NULL;
	heap->step_rest_used = true;
	if (run->pages < pages) {
		page_heap_release(heap, run);
		return NULL;
	}
	todo->chunk = chunk_of(run);
	todo->taken = (struct page_range){ run->page, run_end(run) };
	todo->fresh += pages;
	return run;
}

/*
 * A sparse block keeps its step from being a huge page. So dense small runs leave the rest of that
 * step to other sparse blocks, and look for a whole one.
 */
static bool wants_whole_step(const struct page_heap *heap, const struct run_request *request,
			     const struct preparation *todo)
{
	return todo->dense && request->class &&
	       heap->clean.pages <= heap->counts.active / PASSED_OVER_SHARE;
}

/* Returns an active run that is still loose, or NULL. */
static struct run *take_pages(struct page_heap *heap, const struct run_request *request,
			      struct preparation *todo, bool whole_step)
{
	size_t pages = request_pages(request), alignment = request->alignment;
	struct run *run = NULL;

	if (todo->dense && heap->step_rest && alignment <= 1)
		run = take_from_step_rest(heap, pages, todo);
	if (run)
		return run;
	run = fit_in(&heap->resident, pages, alignment);
	if (!run && !request->kept_only) {
		alignment = whole_step ? STEP_PAGES : alignment;
		run = fit_in(&heap->clean, whole_step ? STEP_PAGES : pages, alignment);
	}
	if (!run)
		return NULL;
	page_heap_unlist(heap, run);
	if (unlikely(alignment > 1))
		run = skip_to_alignment(heap, run, alignment);
	activate_front(heap, run, pages, request, todo);
	return run;
}

/* Growing drops the lock, so the search starts again: another may have opened a step meanwhile. */
static struct run *take_or_grow(struct page_heap *heap, const struct run_request *request,
				struct preparation *todo)
{
	bool whole_step = wants_whole_step(heap, request, todo);
	struct run *run;

	while (!(run = take_pages(heap, request, todo, whole_step)) && !request->kept_only) {
		if (whole_step)
			whole_step = grow_heap(heap, 2 * STEP_PAGES - 1);
		else if (!grow_heap(heap,
				    request_pages(request) + sub_or_zero(request->alignment, 1)))
			break;
	}
	return run;
}

/*
 * Blocks that all started on a page would compete for the same sets of the CPU's cache. Going by
 * the address gives a hole the same colour each time, so its warm lines stay useful.
 */
static size_t colour_of(const struct run *run)
{
	u32 hash = (u32)PAGES((uintptr_t)run_address(run)) * 0x9e3779b1;
	size_t colours = min_size((run_bytes(run) - run->size) / CACHE_LINE, NR_COLOURS);

	return (1 + (hash * colours >> 32)) * CACHE_LINE;
}

/* The program may ask for huge pages on a block that is long enough, as numpy does. */
static void expect_advice(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	if (run->pages >= STEP_PAGES &&
	    steps_of(run->page, run->pages) & ~READ_ONCE(chunk->advised_steps))
		__atomic_fetch_or(&chunk->advised_steps, steps_of(run->page, run->pages),
				  __ATOMIC_RELAXED);
}

static void note_taken(struct page_heap *heap, enum density_kind kind, size_t pages,
		       const struct preparation *todo)
{
	density_taken(heap->density, kind, todo->dense ? pages : pages - todo->fresh, todo->fresh);
}

size_t take_runs(struct page_heap *heap, const struct run_request *request, struct run **runs,
		 size_t count, struct preparation *todo)
{
	size_t taken = 0;
	struct run *run;

	/* Only the last run can be prepared. */
	while (taken < count && !(todo->lazy.end | todo->clean_steps | todo->opens_step) &&
	       (run = take_or_grow(heap, request, todo))) {
		run->class = request->class;
		run->size = request->size;
		run->colour = request->coloured ? colour_of(run) : 0;
		run->freed = run->sampled = false;
		run->medium_class = 0;
		run->density = request->kind;
		order_for_fork();
		WRITE_ONCE(run->kind, request->class ? RUN_SMALL : RUN_LARGE);
		page_heap_count(heap, run, 1);
		expect_advice(run);
		runs[taken++] = run;
	}
	note_taken(heap, request->kind, taken * request_pages(request), todo);
	return taken;
}

static size_t free_pages_after(const struct run *run)
{
	struct chunk *chunk = chunk_of(run);
	struct run *next = run_end(run) < chunk->mapped_pages ? run_at(chunk, run_end(run)) : NULL;

	return next && next->kind == RUN_FREE ? next->pages : 0;
}

bool take_following(struct page_heap *heap, struct run *run, const struct run_request *request,
		    struct preparation *todo)
{
	struct chunk *chunk = chunk_of(run);
	size_t pages = request_pages(request), room;
	struct run *next;

	if (heap->step_rest && run_address(heap->step_rest) == run_address(run) + run_bytes(run)) {
		page_heap_release(heap, heap->step_rest);
		heap->step_rest = NULL;
	}
	room = free_pages_after(run);
	if (room < pages && run_end(run) + room == chunk->mapped_pages &&
	    run_end(run) + pages <= CHUNK_PAGES)
		grow_chunk(heap, chunk, pages - room);
	if (free_pages_after(run) < pages)
		return false;
	next = run_at(chunk, run_end(run));
	page_heap_unlist(heap, next);
	activate_front(heap, next, pages, request, todo);
	chunk_put_descriptor(next);
	order_for_fork();
	counter_add(run->pages, pages);
	chunk->run_of[run_end(run) - 1] = run - chunk->runs;
	expect_advice(run);
	note_taken(heap, request->kind, pages, todo);
	return true;
}

/*
 * Only a write by the CPU cancels MADV_FREE: reclaim would drop what a device or io_uring has
 * written. Pages that the program may never write are discarded instead, to stay out of its RSS.
 */
static void end_laziness(struct chunk *chunk, struct page_range lazy, bool will_be_written)
{
	char *start = page_address(chunk, lazy.first);
	size_t pages = lazy.end - lazy.first;

	if (!will_be_written && os_page_size == PAGE_BYTES) {
		thp_withdraw(chunk, lazy.first, pages, false);
		if (os_discard(start, pages * PAGE_BYTES))
			return;
	}
	touch_pages(start, pages);
}

void take_prepare(const struct run_request *request, const struct preparation *todo)
{
	struct chunk *chunk = todo->chunk;
	struct page_range written = todo->written;
	size_t pages;

	if (todo->lazy.end)
		end_laziness(chunk, todo->lazy, todo->dense || request->kind == DENSITY_CERTAIN);
	if (todo->clean_steps)
		thp_advise(chunk, todo->clean_steps);
	if (todo->opens_step)
		thp_populate(chunk, todo->taken.end - 1);
	if (request->zero && todo->fresh && !os_discards_are_real())
		written = todo->taken;
	pages = written.end - written.first;
	if (request->zero && pages)
		zero_sparsely(page_address(chunk, written.first), pages * PAGE_BYTES,
			      thp_may_hold(chunk, written.first, pages) ? NULL : chunk->source);
}
