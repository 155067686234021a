// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/arena.h"
#include "arena/poison.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "arena/thp.h"
#include "base/os.h"

/* Cuts @pages off the front of an unlisted free run, and lists the rest. */
static void keep_front(struct page_heap *heap, struct run *run, size_t pages)
{
	size_t resident = run->resident, taken = 0;

	if (resident)
		taken = page_heap_forget(heap, chunk_of(run), run->page, pages);
	if (pages < run->pages) {
		struct run *rest = page_heap_split(run, pages);

		rest->resident = resident - taken;
		page_heap_list(heap, rest);
	}
	counter_add(heap->active, pages);
	heap->reused += taken;
	purge_note_faults(heap, pages - taken);
}

/* Lists the pages before the first aligned one in an unlisted free run. Returns the rest. */
static struct run *skip_to_alignment(struct page_heap *heap, struct run *run, size_t alignment)
{
	size_t skip = -(size_t)run->page & (alignment - 1), resident = 0;
	struct run *rest;

	if (!skip)
		return run;
	for (size_t page = run->page; page < run->page + skip; page++)
		resident += !!(chunk_of(run)->state[page] & PAGE_RESIDENT);
	rest = page_heap_split(run, skip);
	rest->resident = run->resident - resident;
	run->resident = resident;
	page_heap_list(heap, run);
	return rest;
}

static struct run *best_fit(struct page_heap *heap, size_t pages)
{
	return free_runs_best_fit(&heap->resident, pages) ?:
							    free_runs_best_fit(&heap->clean, pages);
}

static struct run *add_clean_pages(struct page_heap *heap, struct chunk *chunk, size_t page)
{
	struct run *run = chunk_get_descriptor(chunk);

	run->page = page;
	run->pages = chunk->mapped_pages - page;
	run->resident = 0;
	page_heap_merge(heap, run);
	return run;
}

static size_t free_pages_at_end(struct chunk *chunk)
{
	struct run *last = run_at(chunk, chunk->mapped_pages - 1);

	return last->kind == RUN_FREE ? last->pages : 0;
}

/* Maps more pages, with the lock dropped. Returns the free run that they became part of. */
static struct run *map_more(struct arena *arena, size_t pages)
{
	struct page_heap *heap = &arena->pages;
	struct chunk *chunk = heap->growing;
	size_t at_hand = chunk ? min_size(free_pages_at_end(chunk), pages - 1) : 0, added;

	page_heap_unlock(heap);
	added = chunk ? chunk_extend(chunk, pages - at_hand) : 0;
	if (!added)
		chunk = chunk_create(arena, pages);
	page_heap_lock(heap);
	if (!chunk)
		return NULL;
	heap->growing = chunk;
	counter_add(chunk->mapped_pages, added);
	return add_clean_pages(heap, chunk, added ? chunk->mapped_pages - added : HEADER_PAGES);
}

/* Called and returns with the lock held. */
static __noinline struct run *grow(struct arena *arena, size_t pages)
{
	struct page_heap *heap = &arena->pages;
	struct run *run;

	page_heap_unlock(heap);
	lock(&heap->grow_lock, RANK_GROW);
	page_heap_lock(heap);
	run = best_fit(heap, pages);
	if (!run)
		/* Others may take the pages at the chunk's end while more are being mapped. */
		do
			run = map_more(arena, pages);
		while (run && run->pages < pages);
	unlock(&heap->grow_lock, RANK_GROW);
	return run;
}

/* The pages are the caller's alone by now, and so are their states. */
static void begin_use(struct chunk *chunk, size_t page, size_t pages, bool zero)
{
	size_t end = page + pages, span;

	poison_check_pages(chunk, page, pages);
	for (size_t at = page; zero && (span = chunk_find_span(chunk, &at, end, ~0U)); at += span)
		memset(page_address(chunk, at), 0, span << PAGE_SHIFT);
	memset(&chunk->state[page], PAGE_USED, pages);
}

static size_t resident_pages(const struct page_heap *heap)
{
	return heap->active + heap->dirty + heap->lazy;
}

/* @alignment is in pages. Class 0 asks for a large run. */
static struct run *take_run(struct arena *arena, size_t pages, size_t alignment, unsigned int class,
			    bool zero)
{
	struct page_heap *heap = &arena->pages;
	enum lock_outcome outcome = page_heap_lock(heap);
	size_t needed = pages + alignment - 1;
	struct run *run = best_fit(heap, needed) ?: grow(arena, needed);
	struct chunk *chunk = chunk_of(run);
	size_t huge_steps, resident;
	bool wasteful;

	if (!run) {
		page_heap_unlock(heap);
		return NULL;
	}
	page_heap_unlist(heap, run);
	run = skip_to_alignment(heap, run, alignment);
	resident = resident_pages(heap);
	huge_steps = thp_claim(arena, run, pages);
	keep_front(heap, run, pages);
	wasteful = resident_pages(heap) > resident &&
		   heap->dirty + heap->lazy > purge_growth_cap(heap);
	run->kind = class ? RUN_SMALL : RUN_LARGE;
	run->class = class;
	run->sampled = false;
	run->in_cache = false;
	run->annex = 0;
	if (size_classes[class].blocks > RUN_INLINE_BITS)
		run->annex = chunk_get_descriptor(chunk) - chunk->runs;
	if (!class) {
		counter_add(heap->large, pages);
		counter_add(heap->large_runs, 1);
	}
	page_heap_unlock(heap);

	if (unlikely(wasteful))
		purge_for_growth(arena);
	if (unlikely(huge_steps))
		thp_request(chunk, huge_steps);
	if (unlikely(outcome == LOCK_COLLIDED))
		arena_note_collision(arena);
	begin_use(chunk, run->page, pages, zero);
	return run;
}

struct run *run_alloc_small(struct arena *arena, unsigned int class)
{
	struct run *run = take_run(arena, size_classes[class].pages, 1, class, false);
	struct chunk *chunk = chunk_of(run);

	if (!run)
		return NULL;
	/* Neighbours read the entries at both ends, which are right already. */
	for (size_t page = run->page + 1; page < run_end(run) - 1; page++)
		chunk->run_of[page] = run - chunk->runs;
	if (arena->cached)
		memset(&chunk->class_of[run->page], (int)class, run->pages);
	return run;
}

void *run_alloc_large(struct arena *arena, size_t size, size_t alignment, bool zero)
{
	struct run *run =
		take_run(arena, size_to_pages(size) ?: 1, size_to_pages(alignment) ?: 1, 0, zero);

	return run ? run_address(run) : NULL;
}

/* An abandoned chunk is never allocated from again, but its pages need not stay resident. */
static __cold void discard_abandoned(struct page_heap *heap, struct run *run)
{
	struct source *source = chunk_of(run)->source;
	uintptr_t start = round_up((uintptr_t)run_address(run), os_page_size);
	uintptr_t end = round_down((uintptr_t)run_address(run) + run_bytes(run), os_page_size);

	run->kind = RUN_UNUSED;
	page_heap_unlock(heap);
	if (start < end)
		source->discard(source, (void *)start, end - start);
}

/* Drops the lock. */
static void release_run(struct arena *arena, struct run *run)
{
	struct page_heap *heap = &arena->pages;
	struct chunk *chunk = chunk_of(run);
	bool over_cap;

	counter_sub(heap->active, run->pages);
	if (unlikely(chunk->epoch != heap->epoch)) {
		discard_abandoned(heap, run);
		return;
	}
	if (run->annex)
		chunk_put_descriptor(&chunk->runs[run->annex]);
	memset(&chunk->state[run->page], PAGE_DIRTY, run->pages);
	run->resident = run->pages;
	counter_add(heap->dirty, run->pages);
	page_heap_merge(heap, run);
	over_cap = heap->dirty > purge_dirty_cap(heap);
	page_heap_unlock(heap);
	if (unlikely(over_cap))
		purge_to_cap(arena);
}

void run_free_small(struct run *run)
{
	struct chunk *chunk = chunk_of(run);

	memset(&chunk->class_of[run->page], 0, run->pages);
	page_heap_lock(&chunk->arena->pages);
	release_run(chunk->arena, run);
}

void run_free_large(void *block)
{
	struct arena *arena = chunk_of(block)->arena;
	struct page_heap *heap = &arena->pages;
	struct run *run;

	page_heap_lock(heap);
	run = run_of(block);
	if (unlikely(!is_large_block(run, block))) {
		page_heap_unlock(heap);
		report_bad_block(block);
	}
	counter_sub(heap->large, run->pages);
	counter_sub(heap->large_runs, 1);
	release_run(arena, run);
}

/* Drops the lock. */
static void shrink(struct arena *arena, struct run *run, size_t pages)
{
	struct run *tail = page_heap_split(run, pages);

	tail->annex = 0;
	poison_freed(run_address(tail), run_bytes(tail));
	counter_sub(arena->pages.large, tail->pages);
	release_run(arena, tail);
}

/* Drops the lock. */
static bool expand(struct page_heap *heap, struct run *run, size_t pages)
{
	struct chunk *chunk = chunk_of(run);
	size_t end = run_end(run), extra = pages - run->pages;
	struct run *next = end < chunk->mapped_pages ? run_at(chunk, end) : NULL;
	bool fits = next && next->kind == RUN_FREE && next->pages >= extra;

	if (fits) {
		page_heap_unlist(heap, next);
		keep_front(heap, next, extra);
		chunk_put_descriptor(next);
		run->pages = pages;
		chunk->run_of[run_end(run) - 1] = run - chunk->runs;
		counter_add(heap->large, extra);
	}
	page_heap_unlock(heap);
	if (fits)
		begin_use(chunk, end, extra, false);
	return fits;
}

bool run_resize_large(struct run *run, size_t size)
{
	struct arena *arena = chunk_of(run)->arena;
	size_t pages = size_to_pages(size);

	if (pages == run->pages)
		return true;
	page_heap_lock(&arena->pages);
	if (chunk_of(run)->epoch != arena->pages.epoch) {
		page_heap_unlock(&arena->pages);
		return false;
	}
	if (pages > run->pages)
		return expand(&arena->pages, run, pages);
	shrink(arena, run, pages);
	return true;
}
