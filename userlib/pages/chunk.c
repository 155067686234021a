// SPDX-License-Identifier: MIT
#include <string.h>

#include "pages/directory.h"
#include "pages/thp.h"

size_t chunk_mapped_bytes;

/* Where huge pages are the system's default, they would make every sparse step resident. */
static void note_mapped(char *start, size_t size)
{
	os_advise_huge(start, size, false);
	__atomic_add_fetch(&chunk_mapped_bytes, size, __ATOMIC_RELAXED);
}

static void unmap(struct rcu_retiree *retiree)
{
	struct chunk *chunk = container_of(retiree, struct chunk, retiree);
	struct source *source = chunk->source;
	size_t size = (size_t)chunk->mapped_pages << PAGE_SHIFT;

	__atomic_sub_fetch(&chunk_mapped_bytes, size, __ATOMIC_RELAXED);
	source->unmap(source, chunk, size);
}

static bool publish(struct page_heap *heap, struct chunk *chunk, size_t size)
{
	chunk->heap = heap;
	chunk->source = heap->source;
	chunk->generation = process_generation();
	chunk->mapped_pages = PAGES(size);
	chunk->runs_touched = 1;
	marks_set(chunk, PAGES(size), CHUNK_PAGES - PAGES(size), PAGE_CLEAN);
	return directory_add(&(struct extent){ .base = chunk, .heap = heap });
}

struct chunk *chunk_create(struct page_heap *heap, size_t pages)
{
	size_t size = round_up(HEADER_PAGES + pages, STEP_PAGES) << PAGE_SHIFT;
	struct chunk *chunk = heap->source->map(heap->source, size, CHUNK_BYTES, HEADER_BYTES);

	if (!chunk)
		return NULL;
	note_mapped((char *)chunk, size);
	marks_set(chunk, HEADER_PAGES, PAGES(size) - HEADER_PAGES, PAGE_CLEAN);
	if (publish(heap, chunk, size))
		return chunk;
	rcu_defer(&chunk->retiree, unmap);
	return NULL;
}

struct chunk *chunk_create_at(struct page_heap *heap, void *start, size_t size)
{
	struct chunk *chunk = memset(start, 0, offsetof(struct chunk, long_bitmaps));

	chunk->huge_steps = os_page_size == PAGE_BYTES ? (1U << size / STEP_BYTES) - 1 : 0;
	if (!publish(heap, chunk, size))
		return NULL;
	note_mapped(start, size);
	return chunk;
}

size_t chunk_extend(struct chunk *chunk, size_t pages)
{
	char *end = page_address(chunk, chunk->mapped_pages);

	pages = round_up(pages, STEP_PAGES);
	if (chunk->mapped_pages + pages > CHUNK_PAGES ||
	    (chunk->source->extend && !chunk->source->extend(end, pages << PAGE_SHIFT)))
		return 0;
	note_mapped(end, pages << PAGE_SHIFT);
	return pages;
}

void chunk_retire(struct chunk *chunk)
{
	thp_forget((char *)chunk, CHUNK_BYTES);
	directory_remove(chunk, NULL);
	rcu_retire(&chunk->retiree, unmap);
}

struct run *chunk_get_descriptor(struct chunk *chunk)
{
	struct run *run = &chunk->runs[chunk->first_unused];

	if (chunk->first_unused) {
		chunk->first_unused = run->next_unused;
	} else {
		run = &chunk->runs[chunk->runs_touched];
		counter_add(chunk->runs_touched, 1);
	}
	return run;
}

void chunk_put_descriptor(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	run->kind = RUN_UNUSED;
	run->next_unused = chunk->first_unused;
	chunk->first_unused = run - chunk->runs;
}
