// SPDX-License-Identifier: MIT
/* Finds the part of the heap that has an address: a chunk, a huge block or a record. */
#include "../commands.h"
#include "address_search.h"

/* A running process may replace a table, or unmap a chunk, just as it is being read. */
#define ATTEMPTS 8
#define FETCH_MAX (256 * MiB)

static bool may_read(struct search *search, u64 size)
{
	search->bytes += size;
	search->failed |= size > FETCH_MAX || ++search->reads > SEARCH_READS_MAX ||
			  search->bytes > SEARCH_BYTES_MAX;
	return !search->failed;
}

const struct layout_entry *search_entry(struct search *search, enum layout_name name)
{
	search->failed |= !target_require(search->target, "this address", name);
	return &search->target->layout[name];
}

struct record search_fetch(struct search *search, u64 address, u64 size)
{
	struct record copy = { NULL, 0 };

	if (may_read(search, size))
		search->failed = !target_read_record(search->target, address, size, &copy);
	return copy;
}

u64 search_element(struct search *search, u64 base, enum layout_name name, u64 index)
{
	u64 number = 0;

	search_entry(search, name);
	if (may_read(search, sizeof(number)))
		search->failed = !target_read_element(search->target, base, name, index, &number);
	return search->failed ? 0 : number;
}

u64 search_word(struct search *search, u64 array, u64 index)
{
	u64 word = 0;

	if (may_read(search, sizeof(word)))
		search->failed = !target_read(search->target, array + index * sizeof(word), &word,
					      sizeof(word));
	return search->failed ? 0 : word;
}

/* 0 past the last. */
static u64 arena_by_index(struct search *search, u64 index)
{
	u64 table = search_get(search, 0, VARIABLE_ARENA_TABLE);

	if (!table || index >= search_get(search, table, FIELD_ARENA_TABLE_COUNT))
		return 0;
	return search_word(search, table + search_value(search, VALUE_ARENA_TABLE_START), index);
}

static void note_arena(struct search *search, u64 arena)
{
	struct finding *finding = search->finding;
	u64 other;

	finding->explicit_heap = !search_get(search, arena, FIELD_ARENA_CACHED);
	while ((other = arena_by_index(search, finding->arena_index)) && other != arena)
		finding->arena_index++;
}

static bool search_extent(struct search *search, struct record extent)
{
	u64 base = search_field(search, extent, FIELD_EXTENT_BASE);
	u64 huge_size = search_field(search, extent, FIELD_EXTENT_HUGE_BYTES);
	u64 arena = search_field(search, extent, FIELD_EXTENT_HEAP);
	u64 colour = search_field(search, extent, FIELD_EXTENT_COLOUR);
	u64 page_bytes = search_value(search, VALUE_PAGE_BYTES);
	u64 slack = layout_slack_bytes(search_field(search, extent, FIELD_EXTENT_SLACK_BYTES),
				       colour, page_bytes);
	u64 bytes = huge_size ? huge_size + slack : search_value(search, VALUE_CHUNK_BYTES);

	/* A slot that is vacant, or was removed, holds no page's address. */
	if (base < page_bytes || search->address - base >= bytes)
		return false;
	if (huge_size && search_claim(search, PLACE_HUGE, base, bytes)) {
		search->finding->start += colour;
		search->finding->size = huge_size;
		search_samples(search);
	} else if (!search_chunk(search, base, arena)) {
		return false;
	}
	note_arena(search, arena);
	return true;
}

static bool search_directory(struct search *search)
{
	u64 table = search_get(search, 0, VARIABLE_DIRECTORY);
	u64 start = search_value(search, VALUE_DIRECTORY_START);
	u64 stride = search_value(search, VALUE_EXTENT_BYTES);
	u64 bytes = table ? search_get(search, table, FIELD_DIRECTORY_SLOTS) * stride : 0;
	struct record extents = search_fetch(search, table + start, bytes);
	bool found = table &&
		     search_claim_metadata(search, "the directory of chunks", table, start + bytes);

	for (u64 at = 0; !found && !search->failed && at < extents.size; at += stride)
		found = search_extent(search, record_slice(extents, at, stride));
	record_free(extents);
	return found;
}

static bool search_spares(struct search *search, u64 arena)
{
	const struct layout_entry *array = search_entry(search, FIELD_ARENA_SPARES);
	struct record spares =
		search_fetch(search, arena + array->value, (u64)array->size * array->count);
	bool found = false;

	for (u64 at = 0; !found && at < spares.size; at += array->size) {
		struct record spare = record_slice(spares, at, array->size);

		found = search_claim(search, PLACE_SPARE,
				     search_field(search, spare, FIELD_SPARE_START),
				     search_field(search, spare, FIELD_SPARE_PAGES) *
					     search_value(search, VALUE_PAGE_BYTES));
	}
	record_free(spares);
	return found;
}

static bool search_arenas(struct search *search)
{
	u64 table = search_get(search, 0, VARIABLE_ARENA_TABLE), arena, count;

	for (count = 0; (arena = arena_by_index(search, count)); count++)
		if (search_claim_metadata(search, "an arena", arena,
					  search_value(search, VALUE_ARENA_BYTES)) ||
		    search_spares(search, arena))
			return true;
	return table && search_claim_metadata(search, "the table of arenas", table,
					      search_value(search, VALUE_ARENA_TABLE_START) +
						      count * sizeof(arena));
}

/* A cache ends in the page where its last stack starts, since that one is short. */
static bool search_caches(struct search *search)
{
	u64 last = search_entry(search, FIELD_CACHE_STACKS)->count - 1;

	for (u64 cache = search_get(search, 0, VARIABLE_CACHE_LIST); cache;
	     cache = search_get(search, cache, FIELD_CACHE_NEXT)) {
		u64 stack = search_index(search, cache, FIELD_CACHE_STACKS, last);
		u64 size = search_value(search, VALUE_CACHE_SLOTS_START) +
			   search_get(search, stack, FIELD_STACK_BOTTOM) * sizeof(u64);

		if (search_claim_metadata(search, "a per-CPU cache", cache,
					  round_up(size, search_value(search, VALUE_PAGE_BYTES))))
			return true;
	}
	return false;
}

bool find_address(const struct target *target, u64 address, struct finding *finding)
{
	for (int i = 0; i < (target_is_process(target) ? ATTEMPTS : 1); i++) {
		struct search search = { .target = target, .address = address, .finding = finding };

		*finding = (struct finding){ .place = PLACE_OUTSIDE };
		if (!search_guarded(&search) && !search_directory(&search) &&
		    !search_arenas(&search) && !search_caches(&search))
			search_profile_metadata(&search);
		if (!search.failed)
			return true;
	}
	return target_corrupt(target, "its records of blocks cannot be followed");
}
