// SPDX-License-Identifier: MIT
/*
 * The fast paths count nothing: bytes allocated are what the arenas gave out, less what the caches
 * hold. Counters move while they are read, so every difference stops at zero.
 */
#include <string.h>

#include "stats/collect.h"
#include "stats/residency.h"
#include "stats/usage.h"

#define ARENAS_MAX 65536
#define DIRECTORY_TRIES 16

struct collector {
	const struct layout_entry *layout;
	struct heap_view *view;
	struct snapshot *snapshot;
	u64 page_bytes;
	struct record shapes; /* the size classes */
	size_t classes;
	struct usage usage;
	u64 budget; /* of bytes that may yet be found mapped */
};

static bool described(const struct collector *collector, enum layout_name name)
{
	return collector->layout[name].count;
}

static u64 constant(const struct collector *collector, enum layout_name name)
{
	return collector->layout[name].value;
}

static u64 get(const struct collector *collector, struct record record, enum layout_name field)
{
	return record_get(record, &collector->layout[field]);
}

static u64 get_pages(const struct collector *collector, struct record record,
		     enum layout_name field)
{
	return get(collector, record, field) * collector->page_bytes;
}

static struct record element(const struct collector *collector, struct record record,
			     enum layout_name field, size_t index)
{
	return record_element(record, &collector->layout[field], index);
}

static u64 of_class(const struct collector *collector, size_t class, enum layout_name field)
{
	u64 size = collector->layout[VARIABLE_SIZE_CLASSES].size;

	return get(collector, record_slice(collector->shapes, class * size, size), field);
}

/* Returns false if the memory is not mapped. What the library does not describe is empty. */
static bool fetch(struct collector *collector, enum view_slot slot, u64 address, u64 size,
		  struct record *record)
{
	struct heap_view *view = collector->view;

	*record = (struct record){ NULL, 0 };
	if (size && size <= VIEW_FETCH_MAX)
		record->bytes = view->fetch(view, slot, (void *)address, size);
	record->size = record->bytes ? size : 0;
	return record->size == size;
}

static bool fetch_struct(struct collector *collector, enum view_slot slot, u64 address,
			 enum layout_name group, struct record *record)
{
	return fetch(collector, slot, address, layout_span(collector->layout, group), record);
}

static bool fetch_variable(struct collector *collector, enum view_slot slot, enum layout_name name,
			   struct record *record)
{
	const struct layout_entry *entry = &collector->layout[name];

	return fetch(collector, slot, entry->value, (u64)entry->size * entry->count, record);
}

static bool fetch_number(struct collector *collector, enum layout_name variable, u64 *number)
{
	struct record record;
	bool mapped = fetch_variable(collector, VIEW_ITEM, variable, &record);

	*number = record_number(record);
	return mapped;
}

static void measure(struct collector *collector, uintptr_t start, size_t size, bool lazy)
{
	struct heap_view *view = collector->view;

	if (view->measure)
		view->measure(view, (void *)round_down(start, view->page_size),
			      round_up(size, view->page_size), lazy);
}

/* Keeps the rows in the order of their first column, and sums those that agree in it. */
static void add_row(struct collector *collector, enum detail detail, const u64 row[DETAIL_COLUMNS])
{
	struct details *details = collector->snapshot->details;
	u64(*rows)[DETAIL_COLUMNS];
	size_t at;

	if (!details)
		return;
	rows = details->rows[detail];
	for (at = details->count[detail]; at && rows[at - 1][0] >= row[0];)
		at--;
	if (at < details->count[detail] && rows[at][0] == row[0]) {
		for (size_t column = 1; column < DETAIL_COLUMNS; column++)
			rows[at][column] += row[column];
	} else if (details->count[detail] < DETAIL_ROWS_MAX) {
		memmove(rows + at + 1, rows + at, (details->count[detail]++ - at) * sizeof(*rows));
		memcpy(rows[at], row, sizeof(*rows));
	}
}

/*
 * A block that has a run or a mapping to itself, with the @extra bytes of that. Beyond the last
 * class there are too many sizes for a row each, so they share one for each power of two.
 */
static void list_big_block(struct collector *collector, u64 size, u64 extra, bool cached)
{
	u64 row[DETAIL_COLUMNS] = { size, size, cached ? size : 0, extra };

	if (size > of_class(collector, collector->classes - 1, FIELD_CLASS_BYTES))
		row[CLASS_COLUMN_SIZE] = 2UL << ilog2((size - 1) | 1);
	add_row(collector, DETAIL_CLASSES, row);
}

static void add_locks(const struct collector *collector, struct pcmalloc_lock_stats *sum,
		      struct record counts)
{
	sum->taken += get(collector, counts, FIELD_LOCK_TAKEN);
	sum->collided += get(collector, counts, FIELD_LOCK_COLLIDED);
	sum->slept += get(collector, counts, FIELD_LOCK_SLEPT);
}

static bool fetch_locks(struct collector *collector, enum layout_name variable,
			struct pcmalloc_lock_stats *sum)
{
	struct record counts;
	bool mapped = fetch_variable(collector, VIEW_ITEM, variable, &counts);

	add_locks(collector, sum, counts);
	return mapped;
}

static bool read_globals(struct collector *collector)
{
	struct snapshot *snapshot = collector->snapshot;
	struct pcmalloc_stats *totals = &snapshot->totals;
	u64 mode;

	if (!fetch_number(collector, VARIABLE_CACHE_MODE, &mode) ||
	    !fetch_number(collector, VARIABLE_CACHE_RESTARTS, &totals->restarts) ||
	    !fetch_number(collector, VARIABLE_LIMIT, &totals->limit) ||
	    !fetch_number(collector, VARIABLE_HELPER, &totals->helper) ||
	    !fetch_number(collector, VARIABLE_THREADS, &totals->attached) ||
	    !fetch_number(collector, VARIABLE_SWITCHES, &totals->switches) ||
	    !fetch_number(collector, VARIABLE_MIGRATIONS, &totals->migrations) ||
	    !fetch_locks(collector, VARIABLE_DIRECTORY_LOCK, &totals->directory_lock) ||
	    !fetch_locks(collector, VARIABLE_OTHER_LOCK, &totals->other_lock) ||
	    !fetch_number(collector, VARIABLE_META_BYTES, &snapshot->unmeasured))
		return false;
	totals->mode = mode == constant(collector, VALUE_MODE_RSEQ_CID) ? PCMALLOC_MODE_RSEQ_CID :
		       mode == constant(collector, VALUE_MODE_RSEQ_CPU) ? PCMALLOC_MODE_RSEQ_CPU :
									  PCMALLOC_MODE_FALLBACK;
	totals->metadata = totals->mapped = snapshot->unmeasured;
	return fetch_variable(collector, VIEW_CLASSES, VARIABLE_SIZE_CLASSES, &collector->shapes);
}

static void add_spares(struct collector *collector, struct record arena)
{
	for (size_t i = 0; i < collector->layout[FIELD_ARENA_SPARES].count; i++) {
		struct record spare = element(collector, arena, FIELD_ARENA_SPARES, i);
		size_t size = get_pages(collector, spare, FIELD_SPARE_PAGES);

		if (!size || size > collector->budget)
			continue;
		collector->budget -= size;
		collector->snapshot->has_extents = true;
		collector->snapshot->totals.mapped += size;
		measure(collector, get(collector, spare, FIELD_SPARE_START), size, false);
	}
}

/* Class 0 stands for "not a small block". */
static void add_bins(struct collector *collector, struct record arena)
{
	size_t bins = min_size(collector->layout[FIELD_ARENA_BINS].count, collector->classes);

	for (size_t class = 1; class < bins; class ++) {
		struct record bin = element(collector, arena, FIELD_ARENA_BINS, class);
		u64 size = of_class(collector, class, FIELD_CLASS_BYTES);
		u64 discarded = get_pages(collector, bin, FIELD_BIN_HOLLOW_PAGES);
		u64 given_out = get(collector, bin, FIELD_BIN_BLOCKS_OUT) * size;
		u64 in_runs = get_pages(collector, bin, FIELD_BIN_RUNS) *
			      of_class(collector, class, FIELD_CLASS_RUN_PAGES);

		if (in_runs)
			add_row(collector, DETAIL_CLASSES,
				(u64[DETAIL_COLUMNS]){
					size, given_out, 0,
					sub_or_zero(in_runs, discarded + given_out) });
		collector->usage.small += given_out;
		collector->usage.active = sub_or_zero(collector->usage.active, discarded);
		add_locks(collector, &collector->snapshot->totals.bin_lock,
			  element(collector, bin, FIELD_BIN_LOCK, 0));
	}
}

static u64 in_blocks(const struct usage *usage)
{
	return usage->small + usage->large + usage->huge;
}

static void list_if_explicit(struct collector *collector, u64 index, struct record arena,
			     u64 allocated)
{
	struct details *details = collector->snapshot->details;

	if (details && details->explicit_heap_count < DETAIL_ROWS_MAX &&
	    described(collector, FIELD_ARENA_CACHED) && !get(collector, arena, FIELD_ARENA_CACHED))
		details->explicit_heaps[details->explicit_heap_count++] =
			(struct explicit_heap){ index, allocated };
}

/* As usage_add() does for an arena of this build. */
static void add_arena(struct collector *collector, u64 index, struct record arena)
{
	struct pcmalloc_stats *totals = &collector->snapshot->totals;
	struct usage *usage = &collector->usage;
	u64 in_earlier_arenas = in_blocks(usage);
	const u64 row[DETAIL_COLUMNS] = {
		[ARENA_COLUMN_INDEX] = index,
		[ARENA_COLUMN_ACTIVE] = get_pages(collector, arena, FIELD_ARENA_ACTIVE_PAGES),
		[ARENA_COLUMN_DIRTY] = get_pages(collector, arena, FIELD_ARENA_DIRTY_PAGES),
		[ARENA_COLUMN_LAZY] = get_pages(collector, arena, FIELD_ARENA_LAZY_PAGES),
		[ARENA_COLUMN_HUGE] = get(collector, arena, FIELD_ARENA_HUGE_BYTES),
	};

	if (described(collector, FIELD_ARENA_SOURCE) && !get(collector, arena, FIELD_ARENA_SOURCE))
		return;
	add_row(collector, DETAIL_ARENAS, row);
	usage->active += row[ARENA_COLUMN_ACTIVE];
	usage->dirty += row[ARENA_COLUMN_DIRTY];
	usage->lazy += row[ARENA_COLUMN_LAZY];
	usage->huge += row[ARENA_COLUMN_HUGE];
	usage->large += get(collector, arena, FIELD_ARENA_LARGE_BYTES) +
			get_pages(collector, arena, FIELD_ARENA_LARGE_PAGES);
	collector->snapshot->totals.credit +=
		get_pages(collector, arena, FIELD_ARENA_CREDIT_PAGES) +
		get_pages(collector, arena, FIELD_ARENA_ADVANCE_PAGES);
	usage->huge_blocks += get(collector, arena, FIELD_ARENA_HUGE_BLOCKS);
	usage->free_runs += get(collector, arena, FIELD_ARENA_RESIDENT_RUNS);
	totals->arenas++;
	add_locks(collector, &totals->page_lock,
		  element(collector, arena, FIELD_ARENA_PAGE_LOCK, 0));
	add_bins(collector, arena);
	add_spares(collector, arena);
	list_if_explicit(collector, index, arena, in_blocks(usage) - in_earlier_arenas);
}

static bool read_arenas(struct collector *collector)
{
	struct record table, arena;
	u64 address, count;

	if (!fetch_number(collector, VARIABLE_ARENA_TABLE, &address))
		return false;
	if (!address || !described(collector, VALUE_ARENA_TABLE_START))
		return true;
	if (!fetch_struct(collector, VIEW_TABLE, address, STRUCT_ARENA_TABLE, &table))
		return false;
	count = get(collector, table, FIELD_ARENA_TABLE_COUNT);
	if (count > ARENAS_MAX ||
	    !fetch(collector, VIEW_TABLE, address + constant(collector, VALUE_ARENA_TABLE_START),
		   count * sizeof(void *), &table))
		return false;
	for (size_t i = 0; i < count; i++) {
		address = record_number(record_slice(table, i * sizeof(void *), sizeof(void *)));
		if (!fetch_struct(collector, VIEW_ITEM, address, STRUCT_ARENA, &arena))
			return false;
		add_arena(collector, i, arena);
	}
	return true;
}

static void add_cache(struct collector *collector, u64 address, struct record cache)
{
	size_t stacks = min_size(collector->layout[FIELD_CACHE_STACKS].count, collector->classes);
	struct snapshot *snapshot = collector->snapshot;
	u64 row[DETAIL_COLUMNS] = {
		[CPU_COLUMN_INDEX] = get(collector, cache, FIELD_CACHE_ID),
		[CPU_COLUMN_CAPACITY] = get(collector, cache, FIELD_CACHE_CAPACITY),
		[CPU_COLUMN_REFILLS] = get(collector, cache, FIELD_CACHE_REFILLS),
		[CPU_COLUMN_FLUSHES] = get(collector, cache, FIELD_CACHE_FLUSHES),
	};
	u64 bottom = 0, size;

	for (size_t class = 1; class < stacks; class ++) {
		struct record stack = element(collector, cache, FIELD_CACHE_STACKS, class);
		u64 block_size = of_class(collector, class, FIELD_CLASS_BYTES), blocks, bytes;

		bottom = get(collector, stack, FIELD_STACK_BOTTOM);
		blocks = sub_or_zero(get(collector, stack, FIELD_STACK_TOP), bottom);
		bytes = blocks * block_size;
		/* A cached block of a class without a bin is listed with its run. */
		if (blocks && class < collector->layout[FIELD_ARENA_BINS].count)
			add_row(collector, DETAIL_CLASSES,
				(u64[DETAIL_COLUMNS]){ block_size, 0, bytes });
		row[CPU_COLUMN_CACHED] += bytes;
		snapshot->cached_blocks += blocks;
	}
	snapshot->totals.cached += row[CPU_COLUMN_CACHED];
	snapshot->totals.refills += row[CPU_COLUMN_REFILLS];
	snapshot->totals.flushes += row[CPU_COLUMN_FLUSHES];
	add_locks(collector, &snapshot->totals.cache_lock,
		  element(collector, cache, FIELD_CACHE_LOCK, 0));
	add_row(collector, DETAIL_CPUS, row);
	/* Most of a cache's slots are never written. */
	size = min_size(bottom * sizeof(void *), snapshot->unmeasured);
	measure(collector, address, size, false);
	snapshot->unmeasured =
		sub_or_zero(snapshot->unmeasured, round_up(size, collector->view->page_size));
}

static bool read_caches(struct collector *collector)
{
	struct record cache;
	u64 address;

	if (!fetch_number(collector, VARIABLE_CACHE_LIST, &address))
		return false;
	for (; address; address = get(collector, cache, FIELD_CACHE_NEXT)) {
		if (!fetch_struct(collector, VIEW_ITEM, address, STRUCT_CACHE, &cache) ||
		    ++collector->snapshot->totals.caches > MAX_CPUS)
			return false;
		add_cache(collector, address, cache);
	}
	return true;
}

/* A bit for each of the 64 pages from @first. */
static u64 lazy_pages(const struct collector *collector, struct record chunk, size_t first)
{
	struct record marks = element(collector, chunk, FIELD_CHUNK_MARKS, first / 64);

	return get(collector, marks, FIELD_MARKS_LAZY) & ~get(collector, marks, FIELD_MARKS_CLEAN);
}

static void measure_lazy(struct collector *collector, u64 base, struct record chunk, size_t pages)
{
	size_t span = 0;
	u64 lazy = 0;

	pages = min_size(pages, 64UL * collector->layout[FIELD_CHUNK_MARKS].count);
	for (size_t page = 0; page <= pages; page++) {
		lazy = page % 64 ? lazy >> 1 : lazy_pages(collector, chunk, page);
		if (page < pages && (lazy & 1)) {
			span++;
		} else if (span) {
			measure(collector, base + (page - span) * collector->page_bytes,
				span * collector->page_bytes, true);
			span = 0;
		}
	}
}

static void list_large_runs(struct collector *collector, u64 base, u64 count)
{
	u64 stride = constant(collector, VALUE_RUN_BYTES);
	struct record runs;

	fetch(collector, VIEW_ITEM, base + constant(collector, VALUE_CHUNK_RUNS_START),
	      count * stride, &runs);
	for (size_t at = 0; at < runs.size; at += stride) {
		struct record run = record_slice(runs, at, stride);
		u64 whole = get_pages(collector, run, FIELD_RUN_PAGES);
		u64 size = layout_large_bytes(get(collector, run, FIELD_RUN_BLOCK_BYTES), whole,
					      get(collector, run, FIELD_RUN_BLOCK_OFFSET),
					      collector->page_bytes);

		if (size &&
		    get(collector, run, FIELD_RUN_KIND) == constant(collector, VALUE_RUN_LARGE))
			list_big_block(collector, size, sub_or_zero(whole, size),
				       get(collector, run, FIELD_RUN_FREED));
	}
}

/* Returns the bytes mapped. A remote reader may find the chunk gone, or its addresses reused. */
static size_t add_chunk(struct collector *collector, u64 base)
{
	struct record chunk;
	u64 pages, runs, size;

	fetch_struct(collector, VIEW_ITEM, base, STRUCT_CHUNK, &chunk);
	pages = get(collector, chunk, FIELD_CHUNK_MAPPED_PAGES);
	runs = get(collector, chunk, FIELD_CHUNK_RUNS_TOUCHED);
	if (__builtin_mul_overflow(pages, collector->page_bytes, &size) || !size ||
	    size > min_size(constant(collector, VALUE_CHUNK_BYTES), collector->budget))
		return 0;
	collector->snapshot->totals.metadata +=
		round_up(constant(collector, VALUE_CHUNK_RUNS_START) +
				 runs * constant(collector, VALUE_RUN_BYTES),
			 collector->view->page_size);
	if (collector->view->measure && collector->usage.lazy)
		measure_lazy(collector, base, chunk, pages);
	if (collector->snapshot->details)
		list_large_runs(collector, base, runs);
	return size;
}

static bool fetch_extents(struct collector *collector, u64 address, struct record *extents)
{
	u64 size;

	return fetch_struct(collector, VIEW_TABLE, address, STRUCT_DIRECTORY, extents) &&
	       !__builtin_mul_overflow(get(collector, *extents, FIELD_DIRECTORY_SLOTS),
				       constant(collector, VALUE_EXTENT_BYTES), &size) &&
	       fetch(collector, VIEW_TABLE, address + constant(collector, VALUE_DIRECTORY_START),
		     size, extents);
}

static bool read_extents(struct collector *collector)
{
	u64 address, fetched = 0, stride = constant(collector, VALUE_EXTENT_BYTES);
	struct record extents = { NULL, 0 };
	bool readable = false;

	/* Huge blocks that come and go replace the table often. A copy counts if it was current. */
	for (int tries = 0; tries < DIRECTORY_TRIES; tries++) {
		if (!fetch_number(collector, VARIABLE_DIRECTORY, &address))
			return false;
		if (!address || !described(collector, VALUE_DIRECTORY_START))
			return true;
		if (address == fetched)
			break;
		readable = fetch_extents(collector, address, &extents);
		fetched = address;
	}
	for (size_t at = 0; readable && at < extents.size; at += stride) {
		struct record extent = record_slice(extents, at, stride);
		/* An acquiring load, which pairs with the store that fills the slot. */
		u64 base = get(collector, extent, FIELD_EXTENT_BASE), size;

		if (!base || (base & (constant(collector, VALUE_CHUNK_BYTES) - 1)))
			continue;
		size = get(collector, extent, FIELD_EXTENT_HUGE_BYTES);
		if (size)
			list_big_block(collector, size, 0, false);
		else
			size = add_chunk(collector, base);
		size += layout_slack_bytes(get(collector, extent, FIELD_EXTENT_SLACK_BYTES),
					   get(collector, extent, FIELD_EXTENT_COLOUR),
					   collector->view->page_size);
		if (__builtin_sub_overflow(collector->budget, size ?: STEP_BYTES,
					   &collector->budget))
			return false;
		collector->snapshot->has_extents = true;
		collector->snapshot->totals.mapped += size;
		measure(collector, base, size, false);
	}
	return readable;
}

/* Until now, the classes' rows count cached blocks as allocated too. */
static void deduct_cached(struct details *details)
{
	for (size_t i = 0; i < details->count[DETAIL_CLASSES]; i++) {
		u64 *row = details->rows[DETAIL_CLASSES][i];

		row[CLASS_COLUMN_ALLOCATED] =
			sub_or_zero(row[CLASS_COLUMN_ALLOCATED], row[CLASS_COLUMN_CACHED]);
	}
}

static void set_totals(struct snapshot *snapshot, const struct usage *usage)
{
	struct pcmalloc_stats *totals = &snapshot->totals;

	totals->allocated = sub_or_zero(usage->small + usage->large, totals->cached) + usage->huge;
	totals->fragmented = usage_fragmented(usage);
	totals->dirty = usage->dirty;
	totals->lazy = usage->lazy;
	snapshot->huge_bytes = usage->huge;
	snapshot->huge_blocks = usage->huge_blocks;
	snapshot->free_runs = usage->free_runs;
}

const char *collect(const struct layout_entry *layout, struct heap_view *view,
		    struct snapshot *snapshot)
{
	struct collector collector = {
		.layout = layout,
		.view = view,
		.snapshot = snapshot,
		.page_bytes = layout[VALUE_PAGE_BYTES].value,
		.classes = layout[VARIABLE_SIZE_CLASSES].count,
		.budget = view->max_mapped,
	};

	*snapshot = (struct snapshot){ .details = snapshot->details };
	if (snapshot->details) {
		memset(snapshot->details->count, 0, sizeof(snapshot->details->count));
		snapshot->details->explicit_heap_count = 0;
	}
	if (!read_globals(&collector))
		return "it leads to unmapped memory";
	if (!read_arenas(&collector))
		return "the arena table is unreadable";
	if (!read_caches(&collector))
		return "the list of caches is unreadable";
	if (!read_extents(&collector))
		return "the chunk directory is unreadable";
	if (snapshot->details)
		deduct_cached(snapshot->details);
	set_totals(snapshot, &collector.usage);
	return NULL;
}

void collect_residency(struct snapshot *snapshot, u64 resident, u64 lazy_held, u64 source)
{
	struct pcmalloc_stats *totals = &snapshot->totals;
	u64 accounted = totals->allocated + totals->cached + totals->fragmented + totals->dirty +
			totals->lazy + totals->metadata;

	totals->resident = source == RESIDENCY_NONE ? accounted : resident + snapshot->unmeasured;
	totals->padding = sub_or_zero(totals->resident, accounted);
	totals->nonresident = sub_or_zero(accounted, totals->resident);
	totals->lazy_held =
		source == RESIDENCY_NONE ? totals->lazy : min_size(lazy_held, totals->lazy);
	totals->lazy_reclaimed = totals->lazy - totals->lazy_held;
	totals->lazy_source = source;
}
