// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/arena.h"
#include "heaps/contents.h"
#include "pages/demand.h"
#include "pages/huge.h"
#include "pages/release.h"
#include "pages/spares.h"

/* They are on the caller's stack, of which no call takes more than 4 KiB. */
#define BATCH_EXTENTS 48

/* Goes through an arena's extents by rising address, a batch for each read section. */
struct cursor {
	const struct arena *arena;
	uintptr_t after;
	size_t count, next;
	struct extent batch[BATCH_EXTENTS];
};

/* What a run held at one moment. A large run counts as one block. */
struct run_copy {
	char *start;
	size_t block_size, blocks;
	u64 free[PAGE_BYTES / SMALL_MIN / 64];
};

static void keep_if_among_lowest(const struct extent *extent, void *context)
{
	struct cursor *cursor = context;
	size_t at = cursor->count;

	if (extent->heap != &cursor->arena->pages || (uintptr_t)extent->base <= cursor->after)
		return;
	for (; at && (uintptr_t)cursor->batch[at - 1].base > (uintptr_t)extent->base; at--)
		if (at < BATCH_EXTENTS)
			cursor->batch[at] = cursor->batch[at - 1];
	if (at < BATCH_EXTENTS)
		cursor->batch[at] = *extent;
	cursor->count = min_size(cursor->count + 1, BATCH_EXTENTS);
}

static void read_directory(void (*visit)(const struct extent *, void *), void *context)
{
	struct rcu_section section;

	rcu_read_begin(&section);
	directory_walk(visit, context);
	rcu_read_end(&section);
}

static const struct extent *next_extent(struct cursor *cursor)
{
	if (cursor->next == cursor->count) {
		cursor->next = cursor->count = 0;
		read_directory(keep_if_among_lowest, cursor);
		if (!cursor->count)
			return NULL;
		cursor->after = (uintptr_t)cursor->batch[cursor->count - 1].base;
	}
	return &cursor->batch[cursor->next++];
}

static struct run *first_used_run(struct chunk *chunk, size_t page)
{
	while (page < chunk->mapped_pages && !used_run_at(chunk, page))
		page++;
	return page < chunk->mapped_pages ? run_at(chunk, page) : NULL;
}

static void copy_run(struct run *run, struct run_copy *copy)
{
	if (run->kind == RUN_LARGE) {
		*copy = (struct run_copy){ large_block(run), run->size, 1, { 0 } };
		return;
	}
	copy->start = run_address(run);
	copy->block_size = class_size(run->class);
	copy->blocks = size_classes[run->class].blocks;
	memcpy(copy->free, run_bitmap(run), round_up(copy->blocks, 64) / 8);
}

/* Advances *@page past the run. The lock keeps a purger from retiring a chunk that is empty. */
static bool copy_next_run(struct arena *arena, struct chunk *chunk, size_t *page,
			  struct run_copy *copy)
{
	struct extent extent;
	struct run *run = NULL;

	lock(&arena->pages.purge_lock, RANK_PURGE);
	if (directory_find(chunk, &extent) && extent.heap == &arena->pages)
		run = first_used_run(chunk, *page);
	if (run) {
		copy_run(run, copy);
		*page = run_end(run);
	}
	unlock(&arena->pages.purge_lock, RANK_PURGE);
	return run;
}

static int walk_chunk(struct arena *arena, struct chunk *chunk, block_visitor *visit, void *context)
{
	size_t page = HEADER_PAGES;
	struct run_copy run;
	int stop = 0;

	while (!stop && copy_next_run(arena, chunk, &page, &run))
		for (size_t i = 0; !stop && i < run.blocks; i++)
			if (!(run.free[i / 64] >> i % 64 & 1))
				stop = visit(run.start + i * run.block_size, run.block_size,
					     context);
	return stop;
}

int arena_walk(struct arena *arena, block_visitor *visit, void *context)
{
	struct cursor cursor = { .arena = arena };
	const struct extent *extent;
	int stop = 0;

	while (!stop && (extent = next_extent(&cursor)))
		stop = extent->huge_size ? visit(extent_block(extent), extent->huge_size, context) :
					   walk_chunk(arena, extent->base, visit, context);
	return stop;
}

static void unmap_huge(void *block)
{
	struct extent extent = huge_detach(block);

	extent.heap->source->unmap(extent.heap->source, extent.base, extent_bytes(&extent));
}

void arena_empty(struct arena *arena)
{
	struct cursor cursor = { .arena = arena };
	const struct extent *extent;

	/* From here on, no purger can reach a chunk. */
	release_begin(&arena->pages, true);
	while (spares_release(&arena->pages, SIZE_MAX))
		;
	page_heap_forget(&arena->pages);
	memset(arena->bins, 0, sizeof(arena->bins));
	release_end(&arena->pages);
	while ((extent = next_extent(&cursor))) {
		if (extent->huge_size)
			unmap_huge(extent_block(extent));
		else
			chunk_retire(extent->base);
	}
	demand_report(&arena->pages);
}

struct mapped {
	const struct arena *arena;
	size_t bytes;
};

static void add_mapped(const struct extent *extent, void *context)
{
	const struct chunk *chunk = extent->base;
	struct mapped *mapped = context;

	if (extent->heap == &mapped->arena->pages)
		mapped->bytes +=
			extent_bytes(extent) ?: READ_ONCE(chunk->mapped_pages) * PAGE_BYTES;
}

size_t arena_mapped_bytes(const struct arena *arena)
{
	struct mapped mapped = { arena, READ_ONCE(arena->pages.spare_pages) * PAGE_BYTES };

	read_directory(add_mapped, &mapped);
	return mapped.bytes;
}
