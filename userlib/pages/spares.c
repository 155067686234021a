// SPDX-License-Identifier: MIT
#include "pages/spares.h"
#include "pages/thp.h"
#include "pages/zeroing.h"

/*
 * The mapping goes on past the block, into a margin. So advice, a lock, a protection, a userfaultfd
 * or a file that the program put on the block has split it, and the kernel grows only a mapping that
 * is whole. Advice on huge pages, which numpy gives, is reset first. Guard markers split nothing, and
 * are removed.
 */
static bool grow_if_plain(struct source *source, void *start, size_t size)
{
	os_advise_huge(start, size, os_huge_pages_always && option(huge_pages) != TRISTATE_OFF);
	if (source->resize(start, size, size + os_page_size))
		return false;
	os_advise(start, size, MADV_GUARD_REMOVE);
	return true;
}

static bool add_spare(struct page_heap *heap, char *start, size_t pages)
{
	struct spare *spare = heap->spares, *end = spare + NR_SPARES;

	page_heap_lock(heap);
	while (spare < end && spare->pages)
		spare++;
	if (spare < end) {
		WRITE_ONCE(spare->start, start);
		page_heap_set_spare(heap, spare, pages);
	}
	page_heap_unlock(heap);
	return spare < end;
}

/*
 * It raised the peak because another block still has the pages of the last one. That block may be
 * sparse, and passing these on too would add such a block to the RSS in each round.
 */
static bool is_displaced(const struct extent *extent)
{
	return extent->history.raised_peak && !extent->history.borrowed &&
	       READ_ONCE(extent->heap->borrowers);
}

void spare_keep_or_unmap(const struct extent *extent)
{
	struct page_heap *heap = extent->heap;
	size_t size = extent_bytes(extent), pages = PAGES(extent->huge_size);

	if (extent->history.has_margin && !is_displaced(extent) &&
	    grow_if_plain(heap->source, extent->base, size)) {
		size += os_page_size;
		if (extent->history.resident || density_is_written(extent_block(extent), pages)) {
			counter_add_racy(heap->density[extent->history.density].credit, pages);
			if (add_spare(heap, extent->base, PAGES(size)))
				return;
		}
	}
	heap->source->unmap(heap->source, extent->base, size);
}

/* The shortest that has @pages, or else the longest. It is vacant if all are. */
static struct spare *best_spare(struct page_heap *heap, size_t pages)
{
	struct spare *best = heap->spares;

	for (struct spare *spare = best + 1; spare < heap->spares + NR_SPARES; spare++)
		if (best->pages < pages ? spare->pages > best->pages :
					  spare->pages >= pages && spare->pages < best->pages)
			best = spare;
	return best;
}

void *spare_take(struct page_heap *heap, size_t size, size_t *kept)
{
	struct source *source = heap->source;
	struct spare *best, taken;
	size_t length;

	if (!READ_ONCE(heap->spare_pages))
		return NULL;
	page_heap_lock(heap);
	best = best_spare(heap, PAGES(size));
	taken = *best;
	page_heap_set_spare(heap, best, 0);
	page_heap_unlock(heap);
	length = taken.pages * PAGE_BYTES;
	if (!length)
		return NULL;
	if (length > size) {
		source->unmap(source, taken.start + size, length - size);
	} else if (length < size && source->resize(taken.start, length, size)) {
		source->unmap(source, taken.start, length);
		return NULL;
	}
	*kept = min_size(length, size);
	/* The last owner may have given them to MADV_FREE. */
	touch_pages(taken.start, PAGES(*kept));
	return taken.start;
}

/* From the end of the shortest, which keeps its start, so that the rest can still be used. */
size_t spares_release(struct page_heap *heap, size_t pages)
{
	struct spare *spare = best_spare(heap, 1), whole = *spare;
	size_t stays = round_down(sub_or_zero(whole.pages, pages), STEP_PAGES);

	if (!whole.pages)
		return 0;
	page_heap_set_spare(heap, spare, stays);
	page_heap_unlock(heap);
	heap->source->unmap(heap->source, whole.start + stays * PAGE_BYTES,
			    (whole.pages - stays) * PAGE_BYTES);
	page_heap_lock(heap);
	return whole.pages - stays;
}
