// SPDX-License-Identifier: MIT
/*
 * An entry leaves the directory before its addresses go back to the kernel, which may hand them
 * to another thread at once.
 */
#include <errno.h>

#include "pages/huge.h"
#include "pages/poison.h"
#include "pages/spares.h"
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

/*
 * Asks for huge pages if the credit covers so many @unwritten ones, and otherwise stops asking. Advice
 * covers the whole mapping, or mremap() would fail. A host that is set to "always" needs none.
 */
static void advise(struct extent *extent, size_t unwritten)
{
	struct page_heap *heap = extent->heap;
	bool wanted = thp_wanted(heap, extent->history.density, unwritten) &&
		      (!os_huge_pages_always || option(huge_pages) == TRISTATE_ON);

	if (wanted != extent->history.advised || option(huge_pages) == TRISTATE_OFF)
		os_advise_huge(extent->base, extent_bytes(extent), wanted);
	extent->history.advised = wanted;
	density_taken(heap->density, extent->history.density, wanted ? unwritten : 0, 0);
}

void *huge_alloc(struct page_heap *heap, size_t size, size_t alignment, bool zero)
{
	struct source *source = heap->source;
	struct extent extent = { .huge_size = round_up(size ?: 1, os_page_size), .heap = heap };
	size_t kept = 0;

	if (source->resize && !option(check)) {
		extent.colour = alignment <= CACHE_LINE ? next_colour() : 0;
		extent.history.has_margin = true;
		extent.slack = (extent.colour ? 2 : 1) * os_page_size;
	}
	extent.history.density = density_of_big(STEP_BYTES, true, zero);
	extent.history.raised_peak = demand_gap() + RETENTION_FLOOR < PAGES(size);
	if (!zero && alignment <= CHUNK_BYTES)
		extent.base = spare_take(heap, extent_bytes(&extent), &kept);
	if (!extent.base)
		extent.base = source->map(source, extent_bytes(&extent),
					  max_size(alignment, CHUNK_BYTES), 0);
	if (!extent.base)
		return NULL;
	extent.history.resident = kept >= extent.huge_size;
	if (!extent.history.resident)
		advise(&extent, PAGES(extent.huge_size));
	density_taken(heap->density, DENSITY_LONG, extent.history.advised ? 0 : PAGES(kept), 0);
	extent.history.borrowed = kept || extent.history.advised;
	if (!directory_add(&extent)) {
		source->unmap(source, extent.base, extent_bytes(&extent));
		return NULL;
	}
	account(heap, extent.huge_size, 1);
	__atomic_add_fetch(&heap->borrowers, extent.history.borrowed, __ATOMIC_RELAXED);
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

struct extent huge_detach(void *block)
{
	struct extent extent = { 0 };

	directory_remove(chunk_of(block), &extent);
	check_start(&extent, block);
	account(extent.heap, -extent.huge_size, -1);
	__atomic_sub_fetch(&extent.heap->borrowers, extent.history.borrowed, __ATOMIC_RELAXED);
	return extent;
}

/* A plain moving mremap() would lose the alignment. */
static bool grow(const struct extent *old, struct extent *resized, bool may_move)
{
	int error = old->heap->source->resize(old->base, extent_bytes(old), extent_bytes(resized));

	if (error != -ENOMEM || !may_move)
		return !error;
	os_announce_move(old->base, extent_bytes(old));
	resized->base = os_map_growable(extent_bytes(resized), CHUNK_BYTES);
	return resized->base && directory_move(old, resized);
}

void *huge_resize(void *block, size_t size, bool may_move)
{
	struct extent old = huge_find(block), resized = old;

	resized.huge_size = round_up(size, os_page_size);
	if (resized.huge_size == old.huge_size)
		return block;
	if (!old.heap->source->resize)
		return NULL;
	if (resized.huge_size < old.huge_size) {
		resized.history.has_margin = false;
		directory_update(&resized);
		os_release((char *)resized.base + extent_bytes(&resized),
			   old.huge_size - resized.huge_size);
	} else if (grow(&old, &resized, may_move)) {
		resized.history.resident = false;
		/* What is under advice already has been paid for. */
		advise(&resized,
		       PAGES(resized.huge_size - (old.history.advised ? old.huge_size : 0)));
		directory_update(&resized);
	} else {
		return NULL;
	}
	account(old.heap, resized.huge_size - old.huge_size, 0);
	return extent_block(&resized);
}
