// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/page_heap.h"

/* The lists may be half changed, so start again. Live blocks in the old chunks stay valid. */
static __cold void abandon_chunks(struct page_heap *heap)
{
	counter_add(heap->epoch, 1);
	WRITE_ONCE(heap->dirty, 0);
	WRITE_ONCE(heap->lazy, 0);
	WRITE_ONCE(heap->resident_runs, 0);
	heap->by_age = (struct list){ 0 };
	heap->purging = NULL;
	heap->growing = NULL;
	heap->spare = NULL;
	memset(&heap->resident, 0, sizeof(heap->resident));
	memset(&heap->clean, 0, sizeof(heap->clean));
}

enum lock_outcome page_heap_lock(struct page_heap *heap)
{
	enum lock_outcome outcome = lock(&heap->lock, RANK_PAGES);

	if (unlikely(outcome == LOCK_ORPHANED))
		abandon_chunks(heap);
	return outcome;
}

void page_heap_unlock(struct page_heap *heap)
{
	unlock(&heap->lock, RANK_PAGES);
}

void page_heap_reset(struct page_heap *heap)
{
	lock(&heap->purge_lock, RANK_PURGE);
	page_heap_lock(heap);
	abandon_chunks(heap);
	WRITE_ONCE(heap->active, 0);
	WRITE_ONCE(heap->large, 0);
	WRITE_ONCE(heap->large_runs, 0);
	heap->credit = 0;
	heap->capped = 0;
	heap->reused = 0;
	page_heap_unlock(heap);
	unlock(&heap->purge_lock, RANK_PURGE);
}

static void mark_ends(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	chunk->run_of[run->page] = chunk->run_of[run_end(run) - 1] = run - chunk->runs;
}

void page_heap_list(struct page_heap *heap, struct run *run)
{
	assert_locked(&heap->lock, RANK_PAGES);
	ASSERT(run->pages && run->resident <= run->pages);
	run->kind = RUN_FREE;
	mark_ends(run);
	free_runs_add(run->resident ? &heap->resident : &heap->clean, run);
	if (run->resident) {
		list_add_tail(&heap->by_age, &run->by_age);
		counter_add(heap->resident_runs, 1);
	}
}

void page_heap_unlist(struct page_heap *heap, struct run *run)
{
	assert_locked(&heap->lock, RANK_PAGES);
	ASSERT(run->kind == RUN_FREE);
	free_runs_del(run->resident ? &heap->resident : &heap->clean, run);
	if (run->resident) {
		list_del(&heap->by_age, &run->by_age);
		counter_sub(heap->resident_runs, 1);
	}
}

static void absorb_if_free(struct page_heap *heap, struct run *run, struct run *neighbour)
{
	if (neighbour->kind != RUN_FREE)
		return;
	ASSERT(run_end(neighbour) == run->page || run_end(run) == neighbour->page);
	page_heap_unlist(heap, neighbour);
	run->page = min_size(run->page, neighbour->page);
	run->pages += neighbour->pages;
	run->resident += neighbour->resident;
	chunk_put_descriptor(neighbour);
}

void page_heap_merge(struct page_heap *heap, struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	if (run->page > HEADER_PAGES)
		absorb_if_free(heap, run, run_at(chunk, run->page - 1));
	if (run_end(run) < chunk->mapped_pages)
		absorb_if_free(heap, run, run_at(chunk, run_end(run)));
	page_heap_list(heap, run);
}

struct run *page_heap_split(struct run *run, size_t pages)
{
	struct run *rest = chunk_get_descriptor(chunk_of(run));

	ASSERT(pages && pages < run->pages);
	rest->page = run->page + pages;
	rest->pages = run->pages - pages;
	run->pages = pages;
	mark_ends(run);
	mark_ends(rest);
	return rest;
}

/* How many of the eight bytes have a bit of @mask, which is below 0x80. */
static size_t count_in_word(u64 states, u8 mask)
{
	const u64 ones = ~0UL / 0xff;

	return ((((states & mask * ones) + 0x7f * ones) >> 7 & ones) * ones) >> 56;
}

size_t page_heap_forget(struct page_heap *heap, const struct chunk *chunk, size_t page,
			size_t pages)
{
	const u8 *state = &chunk->state[page];
	size_t dirty = 0, lazy = 0;
	u64 word;

	for (; pages >= sizeof(word); pages -= sizeof(word), state += sizeof(word)) {
		memcpy(&word, state, sizeof(word));
		dirty += count_in_word(word, PAGE_ANY_DIRTY);
		lazy += count_in_word(word, PAGE_ANY_LAZY);
	}
	for (; pages--; state++) {
		dirty += !!(*state & PAGE_ANY_DIRTY);
		lazy += !!(*state & PAGE_ANY_LAZY);
	}
	ASSERT(dirty <= heap->dirty && lazy <= heap->lazy);
	counter_sub(heap->dirty, dirty);
	counter_sub(heap->lazy, lazy);
	return dirty + lazy;
}
