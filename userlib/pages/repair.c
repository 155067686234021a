// SPDX-License-Identifier: MIT
/*
 * A page heap in the child of a fork, when a thread of the parent held its lock. The lists and counts
 * may be half changed, so they are made anew: pages that are in no run in use are free. A run that
 * the missing thread had just taken, or was about to free, stays in use for good.
 */
#include "options/options.h"
#include "pages/directory.h"
#include "pages/page_heap.h"

static void list_unused_descriptors(struct chunk *chunk)
{
	chunk->first_unused = 0;
	for (size_t i = chunk->runs_touched - 1; i; i--) {
		struct run *run = &chunk->runs[i];

		if (run->kind != RUN_SMALL && run->kind != RUN_LARGE)
			chunk_put_descriptor(run);
	}
}

/* Writes only what is wrong, since the header's pages are still shared with the parent. */
static void recount_used(struct page_heap *heap, struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	if (run_at(chunk, run_end(run) - 1) != run)
		chunk->run_of[run_end(run) - 1] = run - chunk->runs;
	counter_add(heap->counts.active, run->pages);
	page_heap_count(heap, run, 1);
}

static void list_free_pages(struct page_heap *heap, struct chunk *chunk, size_t page, size_t pages)
{
	/* Pages that were on their way in or out may lack their poison. */
	if (option(check))
		marks_set(chunk, page, pages, PAGE_STUCK);
	page_heap_list(heap, page_heap_describe(heap, chunk, page, pages), false);
}

static void repair_chunk(const struct extent *extent, void *heap)
{
	struct chunk *chunk = extent->base;

	if (extent->heap != heap || extent->huge_size)
		return;
	list_unused_descriptors(chunk);
	for (size_t page = HEADER_PAGES, end; page < chunk->mapped_pages; page = end) {
		struct run *run = used_run_at(chunk, page);

		if (run) {
			recount_used(heap, run);
			end = run_end(run);
			continue;
		}
		for (end = page + 1; end < chunk->mapped_pages && !used_run_at(chunk, end);)
			end++;
		list_free_pages(heap, chunk, page, end - page);
	}
}

void page_heap_repair(void *heap)
{
	page_heap_forget(heap);
	directory_walk_locked(repair_chunk, heap);
}
