// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/page_heap.h"
#include "arena/runs.h"

/* Beyond this, sleeping costs less: it also gives the CPU back to the lock's holder. */
#define DEFERRED_MAX PAGES(4 * MiB)
/* Keeps arenas from writing to a shared line at every call. */
#define TOTAL_STEP PAGES(1 * MiB)

struct page_totals page_totals __cacheline_aligned;

static enum lock_outcome repaired(struct page_heap *heap, enum lock_outcome outcome)
{
	if (unlikely(outcome == LOCK_ORPHANED))
		page_heap_repair(heap);
	return outcome;
}

enum lock_outcome page_heap_lock_or_give_up(struct page_heap *heap, bool may_sleep)
{
	return repaired(heap, lock_or_give_up(&heap->lock, RANK_PAGES, may_sleep));
}

static __noinline void take_in_deferred(struct page_heap *heap)
{
	while (__atomic_load_n(&heap->deferred, __ATOMIC_SEQ_CST) &&
	       repaired(heap, trylock(&heap->lock, RANK_PAGES))) {
		struct run *run = __atomic_exchange_n(&heap->deferred, NULL, __ATOMIC_ACQUIRE);

		__atomic_add_fetch(&heap->unpaid,
				   __atomic_exchange_n(&heap->deferred_pages, 0, __ATOMIC_RELAXED),
				   __ATOMIC_RELAXED);
		for (struct run *next; run; run = next) {
			next = (struct run *)run->link.next;
			page_heap_release(heap, run);
		}
		unlock(&heap->lock, RANK_PAGES);
	}
}

/*
 * The barrier in unlock() pairs with the one in page_heap_defer(): either we see the run, or its
 * sender finds the lock free.
 */
void page_heap_unlock(struct page_heap *heap)
{
	unlock(&heap->lock, RANK_PAGES);
	if (unlikely(__atomic_load_n(&heap->deferred, __ATOMIC_SEQ_CST)))
		take_in_deferred(heap);
}

bool page_heap_defer(struct page_heap *heap, struct run *run)
{
	struct run *first = READ_ONCE(heap->deferred);

	if (first && READ_ONCE(heap->deferred_pages) >= DEFERRED_MAX)
		return false;
	__atomic_add_fetch(&heap->deferred_pages, run->pages, __ATOMIC_RELAXED);
	do
		run->link.next = (struct list_node *)first;
	while (!__atomic_compare_exchange_n(&heap->deferred, &first, run, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED));
	take_in_deferred(heap);
	return true;
}

static void update_total(size_t *total, size_t *part, size_t now)
{
	__atomic_add_fetch(total, now - *part, __ATOMIC_RELAXED);
	*part = now;
}

void page_totals_lend(ptrdiff_t bytes)
{
	__atomic_add_fetch(&page_totals.credit, bytes / (ptrdiff_t)PAGE_BYTES, __ATOMIC_RELAXED);
}

void page_heap_update_totals(struct page_heap *heap)
{
	update_total(&page_totals.active, &heap->active_in_total, heap->held.active);
	update_total(&page_totals.credit, &heap->credit_in_total, heap->retention.credit);
}

/* Only a large change: the step grows with the heap, so that big blocks cost no more. */
static void add_active(struct page_heap *heap, size_t pages)
{
	size_t active = heap->held.active + pages, shown = heap->active_in_total;

	WRITE_ONCE(heap->held.active, active);
	heap->held.inherited = min_size(heap->held.inherited, active);
	if (unlikely(max_size(active, shown) - min_size(active, shown) > TOTAL_STEP + shown / 4))
		update_total(&page_totals.active, &heap->active_in_total, active);
}

void page_heap_forget(struct page_heap *heap)
{
	assert_locked(&heap->lock, RANK_PAGES);
	WRITE_ONCE(heap->held.active, 0);
	WRITE_ONCE(heap->held.dense, 0);
	WRITE_ONCE(heap->held.kept[STAGE_DIRTY], spares_pages(&heap->spares));
	WRITE_ONCE(heap->held.kept[STAGE_LAZY], 0);
	WRITE_ONCE(heap->large, 0);
	WRITE_ONCE(heap->large_runs, 0);
	WRITE_ONCE(heap->resident_runs, 0);
	heap->reserve = heap->purging = NULL;
	heap->growing = NULL;
	memset(heap->empty, 0, sizeof(heap->empty));
	retention_reset(&heap->retention);
	page_heap_update_totals(heap);
	memset(heap->by_age, 0, sizeof(heap->by_age));
	memset(&heap->resident, 0, sizeof(heap->resident));
	memset(&heap->clean, 0, sizeof(heap->clean));
}

static void mark_ends(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	chunk->run_of[run->page] = chunk->run_of[run_end(run) - 1] = run - chunk->runs;
}

static bool is_resident(const struct run *run)
{
	return run->kept[STAGE_DIRTY] | run->kept[STAGE_LAZY];
}

void page_heap_list(struct page_heap *heap, struct run *run, bool oldest)
{
	assert_locked(&heap->lock, RANK_PAGES);
	ASSERT(run->pages && run->kept[STAGE_DIRTY] + run->kept[STAGE_LAZY] <= run->pages);
	run->kind = RUN_FREE;
	mark_ends(run);
	if (!is_resident(run)) {
		free_runs_add(&heap->clean, run);
		return;
	}
	free_runs_add(&heap->resident, run);
	counter_add(heap->resident_runs, 1);
	if (!oldest)
		run->freed_at = heap->clock;
	for (int stage = 0; stage < NR_STAGES; stage++) {
		if (run->kept[stage] && oldest)
			list_add(&heap->by_age[stage], &run->by_age[stage]);
		else if (run->kept[stage])
			list_add_tail(&heap->by_age[stage], &run->by_age[stage]);
	}
}

void page_heap_unlist(struct page_heap *heap, struct run *run)
{
	assert_locked(&heap->lock, RANK_PAGES);
	ASSERT(run->kind == RUN_FREE);
	run->kind = RUN_LOOSE;
	if (!is_resident(run)) {
		free_runs_del(&heap->clean, run);
		return;
	}
	free_runs_del(&heap->resident, run);
	counter_sub(heap->resident_runs, 1);
	for (int stage = 0; stage < NR_STAGES; stage++)
		if (run->kept[stage])
			list_del(&heap->by_age[stage], &run->by_age[stage]);
}

static void absorb_if_free(struct page_heap *heap, struct run *run, struct run *neighbour)
{
	if (neighbour->kind != RUN_FREE)
		return;
	ASSERT(run_end(neighbour) == run->page || run_end(run) == neighbour->page);
	page_heap_unlist(heap, neighbour);
	run->page = min_size(run->page, neighbour->page);
	run->pages += neighbour->pages;
	for (int stage = 0; stage < NR_STAGES; stage++)
		run->kept[stage] += neighbour->kept[stage];
	chunk_put_descriptor(neighbour);
}

void page_heap_merge(struct page_heap *heap, struct run *run, bool oldest)
{
	struct chunk *chunk = chunk_of(run);

	if (run->page > HEADER_PAGES)
		absorb_if_free(heap, run, run_at(chunk, run->page - 1));
	if (run_end(run) < chunk->mapped_pages)
		absorb_if_free(heap, run, run_at(chunk, run_end(run)));
	page_heap_list(heap, run, oldest);
}

struct run *page_heap_describe(struct page_heap *heap, struct chunk *chunk, size_t page,
			       size_t pages)
{
	struct run *run = chunk_get_descriptor(chunk);

	run->kind = RUN_LOOSE;
	run->page = page;
	run->pages = pages;
	for (int stage = 0; stage < NR_STAGES; stage++) {
		run->kept[stage] = marks_count(chunk, page, pages, stage);
		counter_add(heap->held.kept[stage], run->kept[stage]);
	}
	return run;
}

/* Of some pages of a loose run. */
static size_t count_kept(const struct run *run, size_t page, size_t pages, int stage)
{
	if (!run->kept[stage] || run->kept[stage] == run->pages)
		return run->kept[stage] ? pages : 0;
	return marks_count(chunk_of(run), page, pages, stage);
}

struct run *page_heap_split(struct run *run, size_t pages)
{
	struct run *rest = chunk_get_descriptor(chunk_of(run));

	ASSERT(pages && pages < run->pages);
	rest->kind = RUN_LOOSE;
	rest->page = run->page + pages;
	rest->pages = run->pages - pages;
	if (run->kind == RUN_LOOSE) {
		rest->freed_at = run->freed_at;
		for (int stage = 0; stage < NR_STAGES; stage++) {
			size_t in_front = count_kept(run, run->page, pages, stage);

			rest->kept[stage] = run->kept[stage] - in_front;
			run->kept[stage] = in_front;
		}
	}
	WRITE_ONCE(run->pages, pages);
	mark_ends(run);
	mark_ends(rest);
	return rest;
}

void page_heap_mark(struct page_heap *heap, struct run *run, size_t page, size_t pages,
		    enum page_state state)
{
	size_t change[NR_STAGES];

	for (int stage = 0; stage < NR_STAGES; stage++)
		change[stage] =
			((int)state == stage ? pages : 0) - count_kept(run, page, pages, stage);
	for (int stage = 0; stage < NR_STAGES; stage++) {
		run->kept[stage] += change[stage];
		counter_add(heap->held.kept[stage], change[stage]);
	}
	marks_set(chunk_of(run), page, pages, state);
	retention_note_fewer(&heap->retention, &heap->held);
}

size_t page_heap_activate(struct page_heap *heap, struct run *run)
{
	size_t kept = run->kept[STAGE_DIRTY] + run->kept[STAGE_LAZY];

	if (run->kept[STAGE_DIRTY] != run->pages)
		marks_set(chunk_of(run), run->page, run->pages, PAGE_DIRTY);
	for (int stage = 0; stage < NR_STAGES; stage++) {
		ASSERT(run->kept[stage] <= heap->held.kept[stage]);
		counter_sub(heap->held.kept[stage], run->kept[stage]);
		run->kept[stage] = 0;
	}
	add_active(heap, run->pages);
	retention_note_fewer(&heap->retention, &heap->held);
	retention_note_reuse(&heap->retention, kept);
	if (kept < run->pages)
		retention_note_fresh(&heap->retention, run->pages - kept);
	return kept;
}

void page_heap_count(struct page_heap *heap, const struct run *run, int sign)
{
	size_t pages = (ptrdiff_t)sign * run->pages;

	if (run->kind == RUN_LARGE) {
		counter_add(heap->large, (ptrdiff_t)sign * large_pages(run));
		counter_add(heap->large_runs, (ptrdiff_t)sign);
	} else if (run->kind == RUN_SMALL && class_is_dense(run->class)) {
		counter_add(heap->held.dense, pages);
	}
}

void page_heap_release(struct page_heap *heap, struct run *run)
{
	page_heap_count(heap, run, -1);
	WRITE_ONCE(run->kind, RUN_LOOSE);
	order_for_fork();
	add_active(heap, -(size_t)run->pages);
	run->kept[STAGE_DIRTY] = run->pages;
	run->kept[STAGE_LAZY] = 0;
	counter_add(heap->held.kept[STAGE_DIRTY], run->pages);
	retention_note_freed(&heap->retention, run->pages);
	heap->clock++;
	page_heap_merge(heap, run, false);
}
