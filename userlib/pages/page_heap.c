// SPDX-License-Identifier: MIT
#include <string.h>

#include "pages/page_heap.h"

/* Beyond this, sleeping costs less: it also gives the CPU back to the lock's holder. */
#define BACKLOG_MAX PAGES(4 * MiB)

static void release_batch(void *owner, void **runs, size_t count)
{
	struct page_heap *heap = owner;

	WRITE_ONCE(heap->backlog_pages, 0);
	for (size_t i = 0; i < count; i++)
		page_heap_release(heap, runs[i]);
}

#define BACKLOG_OF(heap)                                                                        \
	(&(struct backlog){ &(heap)->lock, RANK_PAGES, &(heap)->backlog, (heap)->batches, heap, \
			    page_heap_repair, release_batch })

void page_heap_unlock(struct page_heap *heap)
{
	unlock(&heap->lock, RANK_PAGES);
	if (backlog_waits(&heap->backlog))
		backlog_drain(BACKLOG_OF(heap));
}

bool page_heap_defer(struct page_heap *heap, struct run **runs, size_t count)
{
	if (READ_ONCE(heap->backlog) && READ_ONCE(heap->backlog_pages) >= BACKLOG_MAX)
		return false;
	for (size_t i = 0; i < count; i++)
		counter_add_racy(heap->backlog_pages, runs[i]->pages);
	return backlog_add(BACKLOG_OF(heap), (void **)runs, count);
}

void page_heap_forget(struct page_heap *heap)
{
	size_t spare = 0;

	assert_locked(&heap->lock, RANK_PAGES);
	for (size_t i = 0; i < NR_SPARES; i++)
		spare += heap->spares[i].pages;
	WRITE_ONCE(heap->counts.active, 0);
	WRITE_ONCE(heap->spare_pages, spare);
	WRITE_ONCE(heap->counts.kept[STAGE_DIRTY], spare);
	WRITE_ONCE(heap->counts.kept[STAGE_LAZY], 0);
	WRITE_ONCE(heap->large_bytes, 0);
	WRITE_ONCE(heap->large_runs, 0);
	WRITE_ONCE(heap->resident_runs, 0);
	heap->step_rest = heap->purging = NULL;
	heap->growing = NULL;
	memset(heap->by_age, 0, sizeof(heap->by_age));
	memset(&heap->resident, 0, sizeof(heap->resident));
	memset(&heap->clean, 0, sizeof(heap->clean));
}

static void add_kept(struct page_heap *heap, int stage, size_t pages)
{
	counter_add(heap->counts.kept[stage], pages);
	heap->decay[stage].unused = min_size(heap->decay[stage].unused, heap->counts.kept[stage]);
}

void page_heap_set_spare(struct page_heap *heap, struct spare *spare, size_t pages)
{
	add_kept(heap, STAGE_DIRTY, pages - spare->pages);
	counter_add(heap->spare_pages, pages - spare->pages);
	order_for_fork();
	WRITE_ONCE(spare->pages, pages);
}

static void mark_ends(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	chunk->run_of[run->page] = chunk->run_of[run_end(run) - 1] = run - chunk->runs;
}

void page_heap_list(struct page_heap *heap, struct run *run, bool oldest)
{
	assert_locked(&heap->lock, RANK_PAGES);
	ASSERT(run->pages && run->kept[STAGE_DIRTY] + run->kept[STAGE_LAZY] <= run->pages);
	run->kind = RUN_FREE;
	mark_ends(run);
	if (!run_is_resident(run)) {
		free_runs_add(&heap->clean, run);
		return;
	}
	free_runs_add(&heap->resident, run);
	counter_add(heap->resident_runs, 1);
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
	if (!run_is_resident(run)) {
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
		add_kept(heap, stage, run->kept[stage]);
	}
	return run;
}

void page_heap_add(struct page_heap *heap, struct chunk *chunk, size_t first)
{
	page_heap_merge(heap, page_heap_describe(heap, chunk, first, chunk->mapped_pages - first),
			false);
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
		add_kept(heap, stage, change[stage]);
	}
	marks_set(chunk_of(run), page, pages, state);
}

size_t page_heap_activate(struct page_heap *heap, struct run *run)
{
	size_t kept = run->kept[STAGE_DIRTY] + run->kept[STAGE_LAZY];

	if (run->kept[STAGE_DIRTY] != run->pages)
		marks_set(chunk_of(run), run->page, run->pages, PAGE_DIRTY);
	for (int stage = 0; stage < NR_STAGES; stage++) {
		ASSERT(run->kept[stage] <= heap->counts.kept[stage]);
		add_kept(heap, stage, -(size_t)run->kept[stage]);
		run->kept[stage] = 0;
	}
	counter_add(heap->counts.active, run->pages);
	counter_add(heap->fresh, run->pages - kept);
	return kept;
}

void page_heap_deactivate(struct page_heap *heap, struct run *run)
{
	if (run->kind != RUN_LOOSE)
		counter_add(heap->freed, run->pages);
	page_heap_count(heap, run, -1);
	WRITE_ONCE(run->kind, RUN_LOOSE);
	order_for_fork();
	counter_sub(heap->counts.active, run->pages);
	run->kept[STAGE_DIRTY] = run->pages;
	run->kept[STAGE_LAZY] = 0;
	counter_add(heap->counts.kept[STAGE_DIRTY], run->pages);
}

void page_heap_release(struct page_heap *heap, struct run *run)
{
	page_heap_deactivate(heap, run);
	page_heap_merge(heap, run, false);
}
