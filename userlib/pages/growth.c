// SPDX-License-Identifier: MIT
#include "pages/growth.h"

static bool extend(struct page_heap *heap, struct chunk *chunk, size_t pages)
{
	page_heap_unlock(heap);
	pages = chunk_extend(chunk, pages);
	page_heap_lock(heap);
	if (!pages)
		return false;
	counter_add(chunk->mapped_pages, pages);
	page_heap_add(heap, chunk, chunk->mapped_pages - pages);
	return true;
}

static bool add_chunk(struct page_heap *heap, size_t pages)
{
	struct chunk *chunk;

	page_heap_unlock(heap);
	chunk = chunk_create(heap, pages);
	page_heap_lock(heap);
	if (!chunk)
		return false;
	heap->growing = chunk;
	page_heap_add(heap, chunk, HEADER_PAGES);
	return true;
}

static bool extend_growing_chunk(struct page_heap *heap, size_t pages)
{
	struct chunk *chunk = heap->growing;
	struct run *last = chunk ? run_at(chunk, chunk->mapped_pages - 1) : NULL;

	return last &&
	       extend(heap, chunk,
		      pages - (last->kind == RUN_FREE ? min_size(last->pages, pages - 1) : 0));
}

static void begin_growth(struct page_heap *heap)
{
	page_heap_unlock(heap);
	lock(&heap->grow_lock, RANK_GROW);
	page_heap_lock(heap);
}

bool grow_heap(struct page_heap *heap, size_t pages)
{
	bool grown;

	begin_growth(heap);
	grown = free_runs_best_fit(&heap->resident, pages) ||
		free_runs_best_fit(&heap->clean, pages) || extend_growing_chunk(heap, pages) ||
		add_chunk(heap, pages);
	unlock(&heap->grow_lock, RANK_GROW);
	return grown;
}

/* The caller's run keeps the chunk from being retired. */
void grow_chunk(struct page_heap *heap, struct chunk *chunk, size_t pages)
{
	begin_growth(heap);
	extend(heap, chunk, pages);
	unlock(&heap->grow_lock, RANK_GROW);
}
