// SPDX-License-Identifier: MIT
/*
 * A destroyed heap's record is kept for the next one, since a chunk that waits for a grace period
 * still points to its source. Its arena stays in the table, vacant.
 */
#include <errno.h>
#include <string.h>

#include "api/general.h"
#include "api/heap.h"
#include "api/init.h"
#include "heaps/contents.h"
#include "heaps/lifetime.h"
#include "heaps/source_file.h"
#include "heaps/source_segment.h"
#include "pcmalloc.h"
#include "profile/hooks.h"
#include "stats/usage.h"

/* Each change takes effect by one store, so an orphaned lock needs no repair. */
static struct lock heaps_lock;
static struct pcmalloc_heap heaps[PCMALLOC_HEAPS_MAX] __sparse;
/* For the heap of the same index, if that is its source. */
static struct file_source file_sources[PCMALLOC_HEAPS_MAX] __sparse;
static struct pcmalloc_heap *unused_heaps;
static unsigned int nr_heaps;

static struct pcmalloc_heap *take_heap(void)
{
	struct pcmalloc_heap *heap;

	lock(&heaps_lock, RANK_HEAPS);
	/* A chunk of the parent's may still wait to be unmapped, and its source must stay lost. */
	while (unused_heaps && source_lost(&file_sources[unused_heaps - heaps].source))
		unused_heaps = unused_heaps->next_unused;
	heap = unused_heaps;
	if (heap)
		unused_heaps = heap->next_unused;
	else if (nr_heaps < PCMALLOC_HEAPS_MAX)
		heap = &heaps[nr_heaps++];
	unlock(&heaps_lock, RANK_HEAPS);
	return heap;
}

static void put_heap(struct pcmalloc_heap *heap)
{
	file_source_finish(&file_sources[heap - heaps]);
	lock(&heaps_lock, RANK_HEAPS);
	heap->next_unused = unused_heaps;
	store_release(unused_heaps, heap);
	unlock(&heaps_lock, RANK_HEAPS);
}

static int choose_source(struct pcmalloc_heap *heap, enum pcmalloc_source kind, const char *path,
			 struct source **source)
{
	switch (kind) {
	case PCMALLOC_SOURCE_ANONYMOUS:
		*source = &anonymous_source;
		return path ? EINVAL : 0;
	case PCMALLOC_SOURCE_SBRK:
		*source = &segment_source;
		return path ? EINVAL : 0;
	case PCMALLOC_SOURCE_FILE:
		*source = &file_sources[heap - heaps].source;
		return path ? file_source_init(&file_sources[heap - heaps], path) : EINVAL;
	}
	return EINVAL;
}

static int attach_arena(struct pcmalloc_heap *heap, struct source *source)
{
	if (heap->arena)
		arena_reuse(heap->arena, source);
	else
		heap->arena = arena_create(source);
	return heap->arena ? 0 : ENOMEM;
}

int pcmalloc_heap_create(struct pcmalloc_heap **created, enum pcmalloc_source source,
			 const char *directory)
{
	struct pcmalloc_heap *heap;
	struct source *chosen;
	int error;

	ensure_initialized();
	heap = take_heap();
	if (!heap)
		return EAGAIN;
	error = choose_source(heap, source, directory, &chosen) ?: attach_arena(heap, chosen);
	if (error)
		put_heap(heap);
	else
		*created = heap;
	return error;
}

static int tell_hooks(void *block, size_t size __maybe_unused, void *context __maybe_unused)
{
	hooks_freeing(block);
	return 0;
}

void heap_clear(struct pcmalloc_heap *heap)
{
	if (hooks_active())
		pcmalloc_heap_walk(heap, tell_hooks, NULL);
	arena_empty(heap->arena);
}

void pcmalloc_heap_destroy(struct pcmalloc_heap *heap)
{
	if (!heap)
		return;
	heap_clear(heap);
	/* A lost source has to stay lost, for chunks that are still to be unmapped. */
	if (source_lost(heap->arena->pages.source))
		return;
	arena_vacate(heap->arena);
	put_heap(heap);
}

static void *heap_alloc(struct pcmalloc_heap *heap, size_t size, size_t alignment, bool zero)
{
	if (source_lost(heap->arena->pages.source))
		return out_of_memory(size);
	return general_alloc(&(struct request){
		.size = size, .alignment = alignment, .zero = zero, .arena = heap->arena });
}

void *pcmalloc_heap_malloc(struct pcmalloc_heap *heap, size_t size)
{
	return heap_alloc(heap, size, 0, false);
}

void *pcmalloc_heap_calloc(struct pcmalloc_heap *heap, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return out_of_memory(SIZE_MAX);
	return heap_alloc(heap, bytes, 0, true);
}

void *pcmalloc_heap_aligned_alloc(struct pcmalloc_heap *heap, size_t alignment, size_t size)
{
	if (is_power_of_2(alignment))
		return heap_alloc(heap, size, alignment, false);
	errno = EINVAL;
	return NULL;
}

int pcmalloc_heap_walk(struct pcmalloc_heap *heap, block_visitor *visit, void *context)
{
	return source_lost(heap->arena->pages.source) ? 0 : arena_walk(heap->arena, visit, context);
}

void pcmalloc_heap_stats_get(struct pcmalloc_heap *heap, struct pcmalloc_heap_stats *stats,
			     size_t size)
{
	struct pcmalloc_heap_stats own;
	struct usage usage = { 0 };

	usage_add(&usage, heap->arena, size_classes);
	own = (struct pcmalloc_heap_stats){
		.blocks = usage.small_blocks + usage.large_blocks + usage.huge_blocks,
		.allocated = usage.small + usage.large + usage.huge,
		.fragmented = usage_fragmented(&usage),
		.dirty = usage.dirty,
		.lazy = usage.lazy,
		.mapped = arena_mapped_bytes(heap->arena),
	};
	memset(stats, 0, size);
	memcpy(stats, &own, min_size(size, sizeof(own)));
}
