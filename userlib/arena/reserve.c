// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/placement.h"
#include "arena/reserve.h"
#include "arena/runs.h"
#include "pages/demand.h"

bool reserve_forbids_mappings;

/* glibc has two amounts for the free top of its heap. Ours has no top, and keeps the larger. */
void reserve_configure(int parameter, int value)
{
	static size_t trim_threshold, top_pad;

	if (parameter == M_MMAP_MAX)
		WRITE_ONCE(reserve_forbids_mappings, value <= 0);
	if (parameter != M_TRIM_THRESHOLD && parameter != M_TOP_PAD)
		return;
	*(parameter == M_TOP_PAD ? &top_pad : &trim_threshold) = (size_t)value;
	demand_set_reserve(max_size(trim_threshold, top_pad));
}

bool reserve_adopt(const struct extent *extent)
{
	struct page_heap *heap = extent->heap;
	size_t left = extent_bytes(extent), size;
	char *start = extent->base;
	struct chunk *chunk;

	if (!READ_ONCE(reserve_forbids_mappings) || !extent->slack)
		return false;
	/* After a fork, a repair must come before the directory has a chunk that is not yet listed. */
	page_heap_lock(heap);
	page_heap_unlock(heap);
	while ((size = min_size(round_down(left, STEP_BYTES), CHUNK_BYTES)) > HEADER_BYTES &&
	       (chunk = chunk_create_at(heap, start, size))) {
		page_heap_lock(heap);
		page_heap_add(heap, chunk, HEADER_PAGES);
		page_heap_unlock(heap);
		start += size;
		left -= size;
	}
	if (left)
		heap->source->unmap(heap->source, start, left);
	return true;
}

struct run *reserve_take(size_t size)
{
	const struct run_request request = { .size = round_up(size, PAGE_BYTES),
					     .kind = DENSITY_UNKNOWN,
					     .kept_only = true };
	struct run *run =
		READ_ONCE(reserve_forbids_mappings) ? run_alloc(arena_choose(), &request) : NULL;

	if (run)
		memset(run_address(run), 0, size);
	return run;
}
