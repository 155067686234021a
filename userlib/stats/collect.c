// SPDX-License-Identifier: MIT
/*
 * The fast paths count nothing: bytes allocated are what the arenas gave out, less what the caches
 * hold. Counters move while they are read, so every difference stops at zero.
 */
#include <string.h>

#include "arena/usage.h"
#include "stats/collect.h"
#include "stats/residency.h"

#define ARENAS_MAX 65536
#define DIRECTORY_TRIES 16

struct collector {
	const struct heap_roots *roots;
	struct heap_view *view;
	struct snapshot *snapshot;
	const struct size_class *shapes;
	/* Bytes, by class. */
	u64 given_out[NR_CLASSES], in_runs[NR_CLASSES], hollow[NR_CLASSES], cached[NR_STACKS];
	struct usage usage;
	u64 budget; /* of bytes that may yet be found mapped */
};

static const void *fetch(struct collector *collector, enum view_slot slot, const void *address,
			 size_t size)
{
	return collector->view->fetch(collector->view, slot, address, size);
}

static bool fetch_pointer(struct collector *collector, const void *address, const void **pointer)
{
	const void *const *copy = fetch(collector, VIEW_ITEM, address, sizeof(*copy));

	*pointer = copy ? load_acquire(*copy) : NULL;
	return copy;
}

static bool fetch_number(struct collector *collector, const void *address, u64 *number)
{
	const size_t *copy = fetch(collector, VIEW_ITEM, address, sizeof(*copy));

	*number = copy ? READ_ONCE(*copy) : 0;
	return copy;
}

static void measure(struct collector *collector, uintptr_t start, size_t size, bool lazy)
{
	struct heap_view *view = collector->view;

	if (view->measure)
		view->measure(view, (void *)round_down(start, view->page_size),
			      round_up(size, view->page_size), lazy);
}

/* Keeps the rows in the order of their first column. */
static void add_row(struct collector *collector, enum detail detail, const u64 row[DETAIL_COLUMNS])
{
	struct details *details = collector->snapshot->details;
	u64(*rows)[DETAIL_COLUMNS];
	size_t at;

	if (!details || details->count[detail] == DETAIL_ROWS_MAX)
		return;
	rows = details->rows[detail];
	for (at = details->count[detail]++; at && rows[at - 1][0] > row[0]; at--)
		memcpy(rows[at], rows[at - 1], sizeof(*rows));
	memcpy(rows[at], row, sizeof(*rows));
}

static void add_locks(struct pcmalloc_lock_stats *sum, const struct lock_counts *counts)
{
	sum->taken += READ_ONCE(counts->taken);
	sum->collided += READ_ONCE(counts->collided);
	sum->slept += READ_ONCE(counts->slept);
}

static bool fetch_locks(struct collector *collector, const void *address,
			struct pcmalloc_lock_stats *sum)
{
	const struct lock_counts *counts = fetch(collector, VIEW_ITEM, address, sizeof(*counts));

	if (counts)
		add_locks(sum, counts);
	return counts;
}

static bool read_globals(struct collector *collector)
{
	const struct heap_roots *roots = collector->roots;
	struct snapshot *snapshot = collector->snapshot;
	const enum cache_mode *mode = fetch(collector, VIEW_ITEM, roots->cache_mode, sizeof(*mode));

	if (!mode)
		return false;
	snapshot->totals.mode = *mode == CACHE_RSEQ_CID ? PCMALLOC_MODE_RSEQ_CID :
				*mode == CACHE_RSEQ_CPU ? PCMALLOC_MODE_RSEQ_CPU :
							  PCMALLOC_MODE_FALLBACK;
	if (!fetch_number(collector, roots->cache_restarts, &snapshot->totals.restarts) ||
	    !fetch_number(collector, roots->limit_bytes, &snapshot->totals.limit) ||
	    !fetch_number(collector, roots->helper, &snapshot->totals.helper) ||
	    !fetch_locks(collector, roots->directory_lock_counts, &snapshot->totals.directory_lock) ||
	    !fetch_locks(collector, roots->other_lock_counts, &snapshot->totals.other_lock) ||
	    !fetch_number(collector, roots->meta_bytes, &snapshot->unmeasured))
		return false;
	snapshot->totals.metadata = snapshot->totals.mapped = snapshot->unmeasured;
	collector->shapes =
		fetch(collector, VIEW_CLASSES, roots->size_classes, sizeof(size_classes));
	return collector->shapes;
}

static void add_spares(struct collector *collector, const struct spares *spares)
{
	for (size_t i = 0; i < NR_SPARES; i++) {
		size_t size = READ_ONCE(spares->entries[i].pages) * PAGE_BYTES;

		if (!size || size > collector->budget)
			continue;
		collector->budget -= size;
		collector->snapshot->totals.mapped += size;
		measure(collector, (uintptr_t)READ_ONCE(spares->entries[i].start), size, false);
	}
}

static void add_arena(struct collector *collector, u64 index, const struct arena *arena)
{
	struct pcmalloc_stats *totals = &collector->snapshot->totals;
	struct usage own = { 0 };

	if (!READ_ONCE(arena->source))
		return;
	usage_add_pages(&own, arena);
	add_row(collector, DETAIL_ARENAS,
		(u64[DETAIL_COLUMNS]){ [ARENA_COLUMN_INDEX] = index,
				       [ARENA_COLUMN_ACTIVE] = own.active,
				       [ARENA_COLUMN_DIRTY] = own.dirty,
				       [ARENA_COLUMN_LAZY] = own.lazy,
				       [ARENA_COLUMN_HUGE] = own.huge });
	usage_add(&collector->usage, arena, collector->shapes);
	totals->arenas++;
	add_spares(collector, &arena->pages.spares);
	add_locks(&totals->page_lock, &arena->pages.lock.counts);
	for_each_class(class) {
		const struct size_class *shape = &collector->shapes[class];
		const struct bin *bin = &arena->bins[class];

		collector->given_out[class] += READ_ONCE(bin->blocks_out) * shape->size;
		collector->in_runs[class] += READ_ONCE(bin->runs) * PAGE_BYTES * shape->pages;
		collector->hollow[class] += READ_ONCE(bin->hollow_pages) * PAGE_BYTES;
		add_locks(&totals->bin_lock, &bin->lock.counts);
	}
}

static bool read_arenas(struct collector *collector)
{
	const struct arena_table *table;
	const void *address;
	size_t count;

	if (!fetch_pointer(collector, collector->roots->arena_table, &address))
		return false;
	if (!address)
		return true;
	table = fetch(collector, VIEW_TABLE, address, sizeof(*table));
	if (!table || (count = load_acquire(table->count)) > ARENAS_MAX)
		return false;
	table = fetch(collector, VIEW_TABLE, address, sizeof(*table) + count * sizeof(void *));
	for (size_t i = 0; table && i < count; i++) {
		const struct arena *arena = fetch(collector, VIEW_ITEM, table->arenas[i],
						  offsetof(struct arena, pages.resident));

		if (!arena)
			return false;
		add_arena(collector, i, arena);
	}
	return table;
}

static void add_cache(struct collector *collector, const void *address, const struct cache *cache)
{
	struct snapshot *snapshot = collector->snapshot;
	u64 row[DETAIL_COLUMNS] = {
		[CPU_COLUMN_INDEX] = cache->id,
		[CPU_COLUMN_CAPACITY] = READ_ONCE(cache->capacity),
		[CPU_COLUMN_REFILLS] = READ_ONCE(cache->refills),
		[CPU_COLUMN_FLUSHES] = READ_ONCE(cache->flushes),
	};
	size_t size = cache->stacks[NR_STACKS - 1].bottom * sizeof(void *);

	for_each_stack(class) {
		u64 blocks = less(READ_ONCE(cache->stacks[class].top), cache->stacks[class].bottom);

		collector->cached[class] += blocks * collector->shapes[class].size;
		row[CPU_COLUMN_CACHED] += blocks * collector->shapes[class].size;
		snapshot->cached_blocks += blocks;
	}
	snapshot->totals.cached += row[CPU_COLUMN_CACHED];
	snapshot->totals.refills += row[CPU_COLUMN_REFILLS];
	snapshot->totals.flushes += row[CPU_COLUMN_FLUSHES];
	add_locks(&snapshot->totals.cache_lock, &cache->lock.counts);
	add_row(collector, DETAIL_CPUS, row);
	/* Most of a cache's slots are never written. */
	measure(collector, (uintptr_t)address, size, false);
	snapshot->unmeasured =
		less(snapshot->unmeasured, round_up(size, collector->view->page_size));
}

static bool read_caches(struct collector *collector)
{
	const void *address;

	if (!fetch_pointer(collector, collector->roots->cache_list, &address))
		return false;
	while (address) {
		const struct cache *cache = fetch(collector, VIEW_ITEM, address, sizeof(*cache));

		if (!cache || ++collector->snapshot->totals.caches > MAX_CPUS)
			return false;
		add_cache(collector, address, cache);
		address = cache->next;
	}
	return true;
}

static void measure_lazy(struct collector *collector, uintptr_t base, const struct chunk *chunk,
			 size_t pages)
{
	size_t span = 0;

	for (size_t page = 0; page <= pages; page++) {
		if (page < pages && page_is(chunk, page, PAGE_LAZY)) {
			span++;
		} else if (span) {
			measure(collector, base + (page - span) * PAGE_BYTES, span * PAGE_BYTES,
				true);
			span = 0;
		}
	}
}

/* Returns the bytes mapped. A remote reader may find the chunk gone, or its addresses reused. */
static size_t add_chunk(struct collector *collector, const void *base)
{
	const struct chunk *chunk = fetch(collector, VIEW_ITEM, base, offsetof(struct chunk, runs));
	size_t pages = chunk ? READ_ONCE(chunk->mapped_pages) : 0;

	if (!pages || pages > CHUNK_PAGES)
		return 0;
	collector->snapshot->totals.metadata += round_up(
		offsetof(struct chunk, runs) + READ_ONCE(chunk->runs_touched) * sizeof(struct run),
		collector->view->page_size);
	if (collector->view->measure && collector->usage.lazy)
		measure_lazy(collector, (uintptr_t)base, chunk, pages);
	return pages * PAGE_BYTES;
}

static const struct directory *fetch_directory(struct collector *collector, const void *address,
					       size_t *slots)
{
	const struct directory *table = fetch(collector, VIEW_TABLE, address, sizeof(*table));

	*slots = table ? table->slots : 0;
	if (!*slots || *slots >= VIEW_FETCH_MAX / sizeof(struct extent))
		return NULL;
	return fetch(collector, VIEW_TABLE, address,
		     sizeof(*table) + *slots * sizeof(struct extent));
}

static bool read_extents(struct collector *collector)
{
	const struct directory *table = NULL;
	const void *address, *fetched = NULL;
	size_t slots = 0;

	/* Huge blocks that come and go replace the table often. A copy counts if it was current. */
	for (int tries = 0; tries < DIRECTORY_TRIES; tries++) {
		if (!fetch_pointer(collector, collector->roots->directory, &address))
			return false;
		if (!address)
			return true;
		if (address == fetched)
			break;
		table = fetch_directory(collector, address, &slots);
		fetched = address;
	}
	for (size_t i = 0; table && i < slots; i++) {
		/* Pairs with the store that fills the slot. */
		const void *base = load_acquire(table->extents[i].base);
		size_t size;

		if (!base || !chunk_aligned(base))
			continue;
		size = READ_ONCE(table->extents[i].huge_size) ?: add_chunk(collector, base);
		if (__builtin_sub_overflow(collector->budget, size ?: STEP_BYTES, &collector->budget))
			return false;
		collector->snapshot->totals.mapped += size;
		measure(collector, (uintptr_t)base, size, false);
	}
	return table;
}

static void list_classes(struct collector *collector)
{
	for_each_class(class) {
		u64 row[DETAIL_COLUMNS] = {
			[CLASS_COLUMN_SIZE] = collector->shapes[class].size,
			[CLASS_COLUMN_ALLOCATED] =
				less(collector->given_out[class], collector->cached[class]),
			[CLASS_COLUMN_CACHED] = collector->cached[class],
			[CLASS_COLUMN_FRAGMENTED] =
				less(collector->in_runs[class], collector->given_out[class] + collector->hollow[class]),
		};

		if (collector->in_runs[class])
			add_row(collector, DETAIL_CLASSES, row);
	}
}

static void set_totals(struct snapshot *snapshot, const struct usage *usage)
{
	struct pcmalloc_stats *totals = &snapshot->totals;

	totals->allocated = less(usage->small + usage->large, totals->cached) + usage->huge;
	totals->fragmented = usage_fragmented(usage);
	totals->dirty = usage->dirty;
	totals->lazy = usage->lazy;
	totals->credit = usage->credit;
	snapshot->huge_bytes = usage->huge;
	snapshot->huge_blocks = usage->huge_blocks;
	snapshot->free_runs = usage->free_runs;
}

const char *collect(const struct heap_roots *roots, struct heap_view *view,
		    struct snapshot *snapshot)
{
	struct collector collector = { .roots = roots, .view = view, .snapshot = snapshot, .budget = view->max_mapped };

	if (!read_globals(&collector))
		return "it leads to unmapped memory";
	if (!read_arenas(&collector))
		return "the arena table is unreadable";
	if (!read_caches(&collector))
		return "the list of caches is unreadable";
	if (!read_extents(&collector))
		return "the chunk directory is unreadable";
	list_classes(&collector);
	set_totals(snapshot, &collector.usage);
	return NULL;
}

void collect_residency(struct snapshot *snapshot, u64 resident, u64 lazy_held, u64 source)
{
	struct pcmalloc_stats *totals = &snapshot->totals;
	u64 accounted = totals->allocated + totals->cached + totals->fragmented + totals->dirty +
			totals->lazy + totals->metadata;

	totals->resident = source == RESIDENCY_NONE ? accounted : resident + snapshot->unmeasured;
	totals->padding = less(totals->resident, accounted);
	totals->nonresident = less(accounted, totals->resident);
	totals->lazy_held =
		source == RESIDENCY_NONE ? totals->lazy : min_size(lazy_held, totals->lazy);
	totals->lazy_reclaimed = totals->lazy - totals->lazy_held;
	totals->lazy_source = source;
}
