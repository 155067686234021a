// SPDX-License-Identifier: MIT
/*
 * An entry leaves the directory before its addresses go back to the kernel, which may hand them
 * to another thread at once.
 */
#include <errno.h>

#include "arena/huge.h"
#include "arena/poison.h"
#include "arena/purge.h"
#include "arena/zeroing.h"
#include "base/os.h"

size_t huge_mappings;

static void account(struct arena *arena, size_t bytes, size_t blocks)
{
	__atomic_add_fetch(&arena->huge_bytes, bytes, __ATOMIC_RELAXED);
	__atomic_add_fetch(&arena->huge_blocks, blocks, __ATOMIC_RELAXED);
	__atomic_add_fetch(&huge_mappings, blocks, __ATOMIC_RELAXED);
}

/* With "check", a use after free should fault. */
static bool has_spares(const struct arena *arena)
{
	return arena->cached && arena->source == &anonymous_source && !option(check);
}

/* Spares only save time, so nobody sleeps for them. */
static bool lock_spares(struct arena *arena)
{
	return has_spares(arena) && page_heap_lock_or_give_up(&arena->pages, false);
}

/* Of @size bytes that are needed, takes what @spare has. Drops the lock, and returns that part. */
static size_t take_spare(struct arena *arena, struct spare *spare, size_t size)
{
	struct page_heap *heap = &arena->pages;
	size_t pages = spare ? spare_take_front(spare, PAGES(size)) : 0;
	bool look;

	counter_sub(heap->held.kept[STAGE_DIRTY], pages);
	retention_note_fewer(&heap->retention, &heap->held);
	retention_note_reuse(&heap->retention, pages);
	retention_note_fresh(&heap->retention, PAGES(size) - pages);
	look = retention_wants_a_look(&heap->retention);
	page_heap_unlock(heap);
	purge_settle(arena);
	if (look)
		purge_after_growth(arena);
	return pages * PAGE_BYTES;
}

/* Keeps as much of the front as the policy allows, and unmaps the rest. */
static void give_up(struct arena *arena, char *start, size_t size)
{
	struct page_heap *heap = &arena->pages;
	struct conditions now = purge_conditions(arena);
	size_t pages = 0;

	/* glibc unmaps blocks this large, so programs free them with guard pages still in place. */
	if (has_spares(arena) && os_make_plain(start, size) && lock_spares(arena)) {
		pages = retention_keep_of_huge(&heap->retention, &heap->held, &now, PAGES(size));
		pages = round_down(pages, PAGES(os_page_size));
		if (pages && !spares_add(&heap->spares, start, pages, ++heap->clock))
			pages = 0;
		counter_add(heap->held.kept[STAGE_DIRTY], pages);
		retention_note_freed(&heap->retention, pages);
		retention_note_forced(&heap->retention, PAGES(size) - pages);
		page_heap_unlock(heap);
	}
	if (pages < PAGES(size))
		arena->source->unmap(arena->source, start + pages * PAGE_BYTES,
				     size - pages * PAGE_BYTES);
	if (pages)
		purge_after_free(arena, pages);
}

static void *reuse_spare(struct arena *arena, size_t size, size_t alignment, bool zero)
{
	struct spare *spare;
	size_t reused;
	char *block;

	if (!lock_spares(arena))
		return NULL;
	spare = spares_best_fit(&arena->pages.spares, PAGES(size), alignment);
	block = spare ? spare->start : NULL;
	reused = take_spare(arena, spare, size);
	if (block && reused < size && os_resize(block, reused, size)) {
		os_unmap(block, reused);
		return NULL;
	}
	if (block && zero)
		zero_sparsely(block, reused, true);
	return block;
}

void *huge_alloc(struct arena *arena, size_t size, size_t alignment, bool zero)
{
	struct source *source = arena->source;
	void *block;

	size = round_up(size ?: 1, os_page_size);
	alignment = max_size(alignment, CHUNK_BYTES);
	block = reuse_spare(arena, size, alignment, zero) ?:
							    source->map(source, size, alignment, 0);
	if (!block)
		return NULL;
	if (!directory_add(&(struct extent){ block, size, arena })) {
		source->unmap(source, block, size);
		return NULL;
	}
	if (option(huge_pages) != TRISTATE_AUTO)
		os_advise(block, size, option(huge_pages) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	account(arena, size, 1);
	return block;
}

struct extent huge_find(const void *block)
{
	struct extent extent;

	if (!directory_find(block, &extent) || !extent.huge_size)
		report_foreign_block(block);
	return extent;
}

void huge_free(void *block)
{
	struct extent extent;

	if (!directory_remove(block, &extent) || !extent.huge_size)
		report_foreign_block(block);
	account(extent.arena, -extent.huge_size, -1);
	give_up(extent.arena, block, extent.huge_size);
}

/* A plain moving mremap() would lose the alignment. */
static void *move(const struct extent *from, size_t size)
{
	struct extent to = *from;

	to.huge_size = size;
	to.base = os_map_growable(size, CHUNK_BYTES);
	return to.base && directory_move(from, &to) ? to.base : NULL;
}

/* First into the spare that follows the block, if there is one. */
static void *grow(const struct extent *old, size_t size, bool may_move)
{
	struct extent grown = *old;
	char *block = old->base, *end = block + old->huge_size;
	int error = 0;

	if (lock_spares(old->arena))
		grown.huge_size += take_spare(old->arena, spares_at(&old->arena->pages.spares, end),
					      size - old->huge_size);
	if (grown.huge_size < size)
		error = os_resize(block, grown.huge_size, size);
	if (!error) {
		directory_set_size(block, size);
		return block;
	}
	block = error == -ENOMEM && may_move ? move(&grown, size) : NULL;
	if (!block && grown.huge_size > old->huge_size)
		os_unmap(end, grown.huge_size - old->huge_size);
	return block;
}

void *huge_resize(void *block, size_t size, bool may_move)
{
	struct extent old = huge_find(block);

	size = round_up(size, os_page_size);
	if (size == old.huge_size)
		return block;
	if (old.arena->source != &anonymous_source)
		return NULL;
	if (size > old.huge_size) {
		block = grow(&old, size, may_move);
	} else {
		directory_set_size(block, size);
		give_up(old.arena, (char *)block + size, old.huge_size - size);
	}
	if (block)
		account(old.arena, size - old.huge_size, 0);
	return block;
}
