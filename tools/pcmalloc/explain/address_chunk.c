// SPDX-License-Identifier: MIT
/*
 * Finds the block in a chunk, and whether it is free. A run's bitmap counts a block as in use while
 * it waits in a cache or in a lock's backlog, so those are searched too.
 */
#include "../commands.h"
#include "address_search.h"

static bool list_has(struct search *search, u64 list, u64 count, u64 block)
{
	struct record blocks = search_fetch(search, list, count * sizeof(block));
	bool found = false;

	for (u64 at = 0; at < blocks.size; at += sizeof(block))
		found |= record_number(record_slice(blocks, at, sizeof(block))) == block;
	record_free(blocks);
	return found;
}

static bool is_cached(struct search *search, u64 class)
{
	for (u64 cache = search_get(search, 0, VARIABLE_CACHE_LIST); cache;
	     cache = search_get(search, cache, FIELD_CACHE_NEXT)) {
		u64 stack = search_index(search, cache, FIELD_CACHE_STACKS, class);
		u64 bottom = search_get(search, stack, FIELD_STACK_BOTTOM);
		u64 depth = sub_or_zero(search_get(search, stack, FIELD_STACK_TOP), bottom);
		u64 slots = cache + search_value(search, VALUE_CACHE_SLOTS_START);

		/* The slot at the bottom stays empty, and the one at the top is full. */
		if (list_has(search, slots + (bottom + 1) * sizeof(u64), depth,
			     search->finding->start)) {
			search->finding->cache_id = search_get(search, cache, FIELD_CACHE_ID);
			return true;
		}
	}
	return false;
}

static bool is_in_backlog(struct search *search, u64 arena)
{
	const struct layout_entry *blocks = search_entry(search, FIELD_PARCEL_BLOCKS);

	for (u64 left = search_get(search, arena, FIELD_ARENA_PARCELS_IN_USE); left;
	     left &= left - 1) {
		u64 batch = search_index(search, arena, FIELD_ARENA_PARCELS, __builtin_ctzl(left));
		u64 count = min_size(search_get(search, batch, FIELD_PARCEL_COUNT), blocks->count);

		if (list_has(search, batch + blocks->value, count, search->finding->start))
			return true;
	}
	return false;
}

static bool is_free_in_run(struct search *search, u64 chunk, u64 run, u64 index)
{
	u64 bitmap = run + search_value(search, FIELD_RUN_BITMAP);

	if (search_get(search, run, FIELD_RUN_CLASS) ==
	    search_value(search, VALUE_LONG_BITMAP_CLASS))
		bitmap = chunk + search_value(search, VALUE_LONG_BITMAPS_START) +
			 search_get(search, run, FIELD_RUN_PAGE) *
				 search_value(search, VALUE_LONG_BITMAP_BYTES);
	return search_word(search, bitmap, index / 64) >> index % 64 & 1;
}

/* The finding has the range of the run's pages, and is narrowed to a block. */
static void find_small(struct search *search, u64 chunk, u64 arena, u64 run)
{
	struct finding *finding = search->finding;
	u64 class = search_get(search, run, FIELD_RUN_CLASS);
	u64 shape = search_index(search, 0, VARIABLE_SIZE_CLASSES, class);
	u64 size = search_get(search, shape, FIELD_CLASS_BYTES);
	u64 used = size * search_get(search, shape, FIELD_CLASS_RUN_BLOCKS), index;

	if (!size || used > finding->size ||
	    class >= search_entry(search, VARIABLE_SIZE_CLASSES)->count) {
		search->failed = true;
		return;
	}
	if (search_claim(search, PLACE_RUN_END, finding->start + used, finding->size - used))
		return;
	index = (search->address - finding->start) / size;
	search_claim(search,
		     size > search_value(search, VALUE_SMALL_MAX) ? PLACE_MEDIUM : PLACE_SMALL,
		     finding->start + index * size, size);
	if (is_free_in_run(search, chunk, run, index))
		finding->state = BLOCK_FREE;
	else if (is_cached(search, class))
		finding->state = BLOCK_CACHED;
	else if (is_in_backlog(search, arena))
		finding->state = BLOCK_ON_ITS_WAY;
}

/* The same. A coloured block leaves some of them unused, before it and after. */
static void find_large(struct search *search, u64 run)
{
	struct finding *finding = search->finding;
	u64 colour = search_get(search, run, FIELD_RUN_BLOCK_OFFSET);
	u64 class = search_get(search, run, FIELD_RUN_MEDIUM_CLASS);

	finding->place = class ? PLACE_MEDIUM : PLACE_LARGE;
	finding->start += colour;
	finding->size =
		layout_large_bytes(search_get(search, run, FIELD_RUN_BLOCK_BYTES), finding->size,
				   colour, search_value(search, VALUE_PAGE_BYTES));
	if (search_get(search, run, FIELD_RUN_FREED))
		finding->state =
			class && is_cached(search, class) ? BLOCK_CACHED : BLOCK_ON_ITS_WAY;
	else if (search_get(search, run, FIELD_RUN_SAMPLED) && search_samples(search) &&
		 finding->size <= search_value(search, VALUE_SMALL_MAX))
		finding->place = PLACE_SAMPLED;
}

/*
 * Returns the descriptor of the run in use that has the address. Otherwise returns 0, and claims
 * the free run or the header. The map of pages would not do: it knows only the ends of a long run.
 */
static u64 find_run(struct search *search, u64 chunk)
{
	u64 page_bytes = search_value(search, VALUE_PAGE_BYTES);
	u64 stride = search_value(search, VALUE_RUN_BYTES), found = 0;
	u64 header = search_value(search, VALUE_CHUNK_BYTES);
	u64 first = chunk + search_value(search, VALUE_CHUNK_RUNS_START);
	struct record runs = search_fetch(
		search, first, search_get(search, chunk, FIELD_CHUNK_RUNS_TOUCHED) * stride);

	for (u64 at = 0; !found && at < runs.size; at += stride) {
		struct record run = record_slice(runs, at, stride);
		u64 kind = search_field(search, run, FIELD_RUN_KIND);
		u64 offset = search_field(search, run, FIELD_RUN_PAGE) * page_bytes;

		if (kind == search_value(search, VALUE_RUN_UNUSED))
			continue;
		header = min_size(header, offset);
		if (search_claim(search, PLACE_FREE_PAGES, chunk + offset,
				 search_field(search, run, FIELD_RUN_PAGES) * page_bytes) &&
		    (kind == search_value(search, VALUE_RUN_SMALL) ||
		     kind == search_value(search, VALUE_RUN_LARGE)))
			found = first + at;
	}
	record_free(runs);
	search_claim_metadata(search, "a chunk's header", chunk, header);
	return found;
}

bool search_chunk(struct search *search, u64 chunk, u64 arena)
{
	u64 page_bytes = search_value(search, VALUE_PAGE_BYTES), run;

	/* Past its mapped prefix, the addresses may be anybody's. */
	if (search->address - chunk >=
	    search_get(search, chunk, FIELD_CHUNK_MAPPED_PAGES) * page_bytes)
		return false;
	/* Pages are in no run for a moment, while free ones are merged. */
	search_claim(search, PLACE_FREE_PAGES, round_down(search->address, page_bytes), page_bytes);
	run = find_run(search, chunk);
	if (run && search_get(search, run, FIELD_RUN_KIND) == search_value(search, VALUE_RUN_SMALL))
		find_small(search, chunk, arena, run);
	else if (run)
		find_large(search, run);
	return true;
}
