// SPDX-License-Identifier: MIT
#include "pages/growth.h"

/* Returns the free run that the new pages became part of, or NULL. */
static struct run *extend(struct page_heap *heap, struct chunk *chunk, size_t pages)
{
	page_heap_unlock(heap);
	pages = chunk_extend(chunk, pages);
	page_heap_lock(heap);
	if (!pages)
		return NULL;
	counter_add(chunk->mapped_pages, pages);
	return page_heap_add(heap, chunk, chunk->mapped_pages - pages);
}

static struct run *add_chunk(struct page_heap *heap, size_t pages)
{
	struct chunk *chunk;

	page_heap_unlock(heap);
	chunk = chunk_create(heap, pages);
	page_heap_lock(heap);
	if (!chunk)
		return NULL;
	heap->growing = chunk;
	return page_heap_add(heap, chunk, HEADER_PAGES);
}

static struct run *map_more(struct page_heap *heap, size_t pages)
{
	struct chunk *chunk = heap->growing;
	struct run *last, *run;

	if (!chunk)
		return add_chunk(heap, pages);
	last = run_at(chunk, chunk->mapped_pages - 1);
	run = extend(heap, chunk,
		     pages - (last->kind == RUN_FREE ? min_size(last->pages, pages - 1) : 0));
	return run ?: add_chunk(heap, pages);
}

static void begin_growth(struct page_heap *heap)
{
	page_heap_unlock(heap);
	lock(&heap->grow_lock, RANK_GROW);
	page_heap_lock(heap);
}

struct run *grow_heap(struct page_heap *heap, size_t pages)
{
	struct run *run;

	begin_growth(heap);
	run = free_runs_best_fit(&heap->resident, pages);
	run = run ?: free_runs_best_fit(&heap->clean, pages);
	if (!run)
		/* Others may take the pages at the chunk's end while more are being mapped. */
		do
			run = map_more(heap, pages);
		while (run && run->pages < pages);
	unlock(&heap->grow_lock, RANK_GROW);
	return run;
}

/* The caller's run keeps the chunk from being retired. */
void grow_chunk(struct page_heap *heap, struct chunk *chunk, size_t pages)
{
	begin_growth(heap);
	extend(heap, chunk, pages);
	unlock(&heap->grow_lock, RANK_GROW);
}
