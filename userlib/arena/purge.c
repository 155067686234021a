// SPDX-License-Identifier: MIT
/*
 * A run is taken off the lists while the kernel works on it, so no lock that allocation needs is
 * held over a system call and nobody is handed a page that is about to be dropped.
 */
#include <string.h>

#include "arena/arena.h"
#include "arena/poison.h"
#include "arena/purge.h"
#include "arena/thp.h"
#include "base/os.h"

#define RUNS_PER_LOCK_HOLD 64

bool purge_under_pressure;

void purge_set_pressure(bool near_limit)
{
	WRITE_ONCE(purge_under_pressure, near_limit);
}

struct pass {
	unsigned int due; /* states to give back */
	bool lazily;
	u8 young, old; /* then pages in the first of these states get the second */
	size_t goal; /* stop when fewer free pages than this are resident */
};

static enum page_state give_back(struct chunk *chunk, size_t page, size_t pages, bool lazily)
{
	struct source *source = chunk->source;
	char *start = page_address(chunk, page);

	poison_check_pages(chunk, page, pages);
	thp_withdraw(chunk);
	if (lazily && source->anonymous && os_advise(start, pages << PAGE_SHIFT, MADV_FREE))
		return PAGE_LAZY;
	thp_split(chunk, page, pages);
	return source->discard(source, start, pages << PAGE_SHIFT) ? PAGE_CLEAN : PAGE_STUCK;
}

static void set_state(struct page_heap *heap, struct run *run, size_t page, size_t pages,
		      enum page_state state)
{
	struct chunk *chunk = chunk_of(run);

	run->resident -= page_heap_forget(heap, chunk, page, pages);
	memset(&chunk->state[page], state, pages);
	if (state == PAGE_LAZY) {
		run->resident += pages;
		counter_add(heap->lazy, pages);
	} else if (state == PAGE_CLEAN) {
		counter_add(heap->purged, pages);
	}
}

/* Works in whole kernel pages. One that the run shares with a neighbour has to stay. */
static void purge_span(struct page_heap *heap, struct run *run, size_t page, size_t pages,
		       bool lazily)
{
	size_t unit = os_page_size >> PAGE_SHIFT;
	size_t first = max_size(round_down(page, unit), round_up(run->page, unit));
	size_t end = min_size(round_up(page + pages, unit), round_down(run_end(run), unit));
	enum page_state state = PAGE_STUCK;

	if (first < end) {
		page_heap_unlock(heap);
		state = give_back(chunk_of(run), first, end - first, lazily);
		page_heap_lock(heap);
		counter_add(heap->purge_calls, 1);
	}
	if (unit > 1)
		set_state(heap, run, page, pages, PAGE_STUCK);
	if (first < end)
		set_state(heap, run, first, end - first, state);
}

static bool is_empty(struct chunk *chunk)
{
	struct run *run = run_at(chunk, HEADER_PAGES);

	return run->kind == RUN_FREE && run_end(run) == chunk->mapped_pages;
}

/* Drops the lock meanwhile. */
static void retire(struct page_heap *heap, struct chunk *chunk)
{
	struct run *run = run_at(chunk, HEADER_PAGES);

	page_heap_unlist(heap, run);
	page_heap_forget(heap, chunk, run->page, run->pages);
	page_heap_unlock(heap);
	chunk_retire(chunk);
	page_heap_lock(heap);
}

/* The growing chunk stays, since the grower uses it without the lock. */
static void retire_or_keep_spare(struct page_heap *heap, struct chunk *chunk)
{
	if (chunk == heap->growing || chunk == heap->spare)
		return;
	if (heap->spare && is_empty(heap->spare))
		retire(heap, chunk);
	else
		heap->spare = chunk;
}

/* Leaves the run last by age. Returns how many of its pages were due. */
static size_t purge_run(struct page_heap *heap, struct run *run, const struct pass *pass)
{
	struct chunk *chunk = chunk_of(run);
	size_t end = run_end(run), due = 0, span;

	page_heap_unlist(heap, run);
	run->kind = RUN_PURGING;
	heap->purging = run;
	for (size_t page = run->page; (span = chunk_find_span(chunk, &page, end, pass->due));
	     page += span) {
		purge_span(heap, run, page, span, pass->lazily);
		due += span;
	}
	for (size_t page = run->page; pass->young && page < end; page++)
		if (chunk->state[page] == pass->young)
			chunk->state[page] = pass->old;
	heap->purging = NULL;
	page_heap_merge(heap, run);
	if (!run->resident && is_empty(chunk))
		retire_or_keep_spare(heap, chunk);
	return due;
}

static bool pass_done(const struct page_heap *heap, const struct pass *pass)
{
	return !heap->by_age.first || heap->dirty + heap->lazy < pass->goal;
}

/* Visits about once each run that is resident at the start. Returns how many pages were due. */
static size_t run_pass(struct page_heap *heap, const struct pass *pass)
{
	size_t due = 0;

	assert_locked(&heap->purge_lock, RANK_PURGE);
	for (size_t left = heap->resident_runs; left && !pass_done(heap, pass); left--) {
		due += purge_run(heap, container_of(heap->by_age.first, struct run, by_age), pass);
		if (left % RUNS_PER_LOCK_HOLD == 0) {
			page_heap_unlock(heap);
			page_heap_lock(heap);
		}
	}
	return due;
}

/* In the child of a fork, the last purger may have left a run off the lists. */
static void lock_pages_to_purge(struct page_heap *heap)
{
	struct run *run;

	page_heap_lock(heap);
	run = heap->purging;
	if (likely(!run))
		return;
	/* Its poison may be gone. */
	if (option(check))
		set_state(heap, run, run->page, run->pages, PAGE_STUCK);
	heap->purging = NULL;
	page_heap_merge(heap, run);
}

static struct page_heap *begin_purge(struct arena *arena)
{
	lock(&arena->pages.purge_lock, RANK_PURGE);
	lock_pages_to_purge(&arena->pages);
	return &arena->pages;
}

static void end_purge(struct page_heap *heap)
{
	page_heap_unlock(heap);
	unlock(&heap->purge_lock, RANK_PURGE);
}

static bool try_begin_purge(struct page_heap *heap)
{
	if (!trylock(&heap->purge_lock, RANK_PURGE))
		return false;
	lock_pages_to_purge(heap);
	return true;
}

/* To well under the cap, so that the next free does not purge again. */
void purge_to_cap(struct arena *arena)
{
	struct page_heap *heap = &arena->pages;
	struct pass pass = { .due = PAGE_RESIDENT };
	size_t purged;

	if (!try_begin_purge(heap))
		return;
	if (READ_ONCE(purge_under_pressure))
		heap->credit = 0;
	pass.goal = (purge_dirty_cap(heap) + heap->credit) / 2;
	purged = run_pass(heap, &pass);
	heap->capped += purged;
	end_purge(heap);
}

void purge_for_growth(struct arena *arena)
{
	struct page_heap *heap = &arena->pages;
	struct pass pass = { .due = PAGE_RESIDENT };

	if (!try_begin_purge(heap))
		return;
	pass.goal = purge_growth_cap(heap) - STEP_PAGES / 2;
	run_pass(heap, &pass);
	end_purge(heap);
}

void purge_tick_dirty(struct arena *arena, bool lazily)
{
	struct pass pass = { PAGE_DIRTY_OLD, lazily, PAGE_DIRTY, PAGE_DIRTY_OLD, 0 };
	struct page_heap *heap = begin_purge(arena);
	size_t unneeded = heap->dirty ? run_pass(heap, &pass) : 0;

	heap->credit -= min_size(heap->credit, unneeded + heap->credit / 16);
	heap->capped /= 2;
	heap->reused /= 2;
	end_purge(heap);
}

void purge_tick_lazy(struct arena *arena)
{
	struct pass pass = { PAGE_LAZY_OLD, false, PAGE_LAZY, PAGE_LAZY_OLD, 0 };
	struct page_heap *heap = begin_purge(arena);

	if (heap->lazy)
		run_pass(heap, &pass);
	end_purge(heap);
}

static void retire_if_empty(struct page_heap *heap, struct chunk **kept)
{
	struct chunk *chunk = *kept;

	if (chunk && is_empty(chunk)) {
		*kept = NULL;
		retire(heap, chunk);
	}
}

bool purge_all(struct arena *arena)
{
	struct page_heap *heap = begin_purge(arena);
	size_t purged = run_pass(heap, &(struct pass){ .due = PAGE_RESIDENT });

	heap->credit = 0;
	heap->capped = 0;
	retire_if_empty(heap, &heap->spare);
	if (trylock(&heap->grow_lock, RANK_GROW)) {
		retire_if_empty(heap, &heap->growing);
		unlock(&heap->grow_lock, RANK_GROW);
	}
	end_purge(heap);
	return purged;
}

static u32 attended_generation;

void purge_set_attended(bool attended)
{
	WRITE_ONCE(attended_generation, attended ? process_generation() : 0);
}

static bool is_due(u64 now_ms, u64 *last, u64 period, u64 *wait)
{
	bool due;

	period = max_size(period, 10);
	due = *last && now_ms - *last >= period;
	if (due || !*last)
		*last = now_ms;
	*wait = min_size(*wait, period - (now_ms - *last));
	return due;
}

u64 purge_tick(u64 now_ms)
{
	static u64 last_dirty, last_lazy;
	u64 wait = PURGE_NOTHING_KEPT;
	bool dirty = is_due(now_ms, &last_dirty, option(dirty_decay) / 2, &wait);
	bool lazy = is_due(now_ms, &last_lazy, option(lazy_decay) / 2, &wait);
	bool attended = READ_ONCE(attended_generation) == process_generation(), kept = false;
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		if (lazy)
			purge_tick_lazy(arena);
		if (dirty)
			purge_tick_dirty(arena, attended && option(lazy_decay));
		kept |= READ_ONCE(arena->pages.dirty) || READ_ONCE(arena->pages.lazy);
	}
	return kept ? wait : PURGE_NOTHING_KEPT;
}
