// SPDX-License-Identifier: MIT
/*
 * An entry leaves the directory before its addresses go back to the kernel, which may hand them
 * to another thread at once.
 */
#include <errno.h>

#include "pages/growth.h"
#include "pages/huge.h"
#include "pages/poison.h"
#include "pages/thp.h"

/* Has no factor in common with NR_COLOURS, and puts blocks made in a row a quarter page apart. */
#define COLOUR_STRIDE 17

size_t huge_mappings;

static void account(struct page_heap *heap, size_t bytes, size_t blocks)
{
	__atomic_add_fetch(&heap->huge_bytes, bytes, __ATOMIC_RELAXED);
	__atomic_add_fetch(&heap->huge_blocks, blocks, __ATOMIC_RELAXED);
	__atomic_add_fetch(&huge_mappings, blocks, __ATOMIC_RELAXED);
	demand_add_huge((ptrdiff_t)bytes);
}

static u16 next_colour(void)
{
	static size_t made;

	return (1 + __atomic_add_fetch(&made, COLOUR_STRIDE, __ATOMIC_RELAXED) % NR_COLOURS) *
	       CACHE_LINE;
}

/* For the bytes from @old_size on. Advice covers the whole mapping, or mremap() would fail. */
static void advise(struct extent *extent, size_t old_size, enum density_kind kind)
{
	size_t pages = PAGES(extent->huge_size - old_size);
	bool wanted = thp_wanted(extent->heap, kind, pages);

	if (wanted != extent->advised || (!old_size && option(huge_pages) == TRISTATE_OFF))
		os_advise(extent->base, extent_bytes(extent),
			  wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	extent->advised = wanted;
	if (thp_is_possible(extent->heap))
		density_sample(kind, (char *)extent_block(extent) + old_size, pages, pages);
}

void *huge_alloc(struct page_heap *heap, size_t size, size_t alignment, enum density_kind kind)
{
	struct source *source = heap->source;
	struct extent extent = { .huge_size = round_up(size ?: 1, os_page_size), .heap = heap };

	if (alignment <= CACHE_LINE && source == &anonymous_source && !option(check))
		extent.colour = next_colour();
	extent.base =
		source->map(source, extent_bytes(&extent), max_size(alignment, CHUNK_BYTES), 0);
	if (!extent.base)
		return NULL;
	advise(&extent, 0, kind);
	if (!directory_add(&extent)) {
		source->unmap(source, extent.base, extent_bytes(&extent));
		return NULL;
	}
	account(heap, extent.huge_size, 1);
	return extent_block(&extent);
}

static void check_start(const struct extent *extent, const void *block)
{
	if (!extent->huge_size)
		report_foreign_block(block);
	if (extent_block(extent) != block)
		report_interior_block(block);
}

struct extent huge_find(const void *block)
{
	struct extent extent = { 0 };

	directory_find(chunk_of(block), &extent);
	check_start(&extent, block);
	return extent;
}

void huge_free(void *block)
{
	struct extent extent = { 0 };
	size_t size, kept = 0;
	struct source *source;

	directory_remove(chunk_of(block), &extent);
	check_start(&extent, block);
	source = extent.heap->source;
	size = extent_bytes(&extent);
	density_settle(extent.base, size);
	account(extent.heap, -extent.huge_size, -1);
	if (READ_ONCE(demand_settings.no_mappings) && source == &anonymous_source && !option(check))
		kept = grow_by_mapping(extent.heap, extent.base, size);
	if (kept < size)
		source->unmap(source, (char *)extent.base + kept, size - kept);
}

/* A plain moving mremap() would lose the alignment. */
static bool grow(const struct extent *old, struct extent *new, bool may_move)
{
	int error = os_resize(old->base, extent_bytes(old), extent_bytes(new));

	if (error != -ENOMEM || !may_move)
		return !error;
	density_settle(old->base, extent_bytes(old));
	os_announce_move(old->base, extent_bytes(old));
	new->base = os_map_growable(extent_bytes(new), CHUNK_BYTES);
	return new->base &&directory_move(old, new);
}

void *huge_resize(void *block, size_t size, bool may_move)
{
	struct extent old = huge_find(block), new = old;

	new.huge_size = round_up(size, os_page_size);
	if (new.huge_size == old.huge_size)
		return block;
	if (old.heap->source != &anonymous_source)
		return NULL;
	if (new.huge_size > old.huge_size) {
		if (!grow(&old, &new, may_move))
			return NULL;
		advise(&new, old.huge_size,
		       old.colour ? density_of_growth(extent_block(&new), old.huge_size, size) :
				    DENSITY_UNKNOWN);
	}
	directory_update(&new);
	if (new.huge_size < old.huge_size) {
		char *end = (char *)new.base + extent_bytes(&new);

		density_settle(end, old.huge_size - new.huge_size);
		os_release(end, old.huge_size - new.huge_size);
	}
	account(old.heap, new.huge_size - old.huge_size, 0);
	return extent_block(&new);
}
