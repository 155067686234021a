// SPDX-License-Identifier: MIT
/* What each figure is worked out from. selftests/upgrades drops every entry in turn to check it. */
#include "known_figures.h"
#include "stats/residency.h"

#define NEEDS(...) ((const enum layout_name[]){ __VA_ARGS__, LAYOUT_COUNT })

#define ARENAS VARIABLE_ARENA_TABLE, FIELD_ARENA_TABLE_COUNT, VALUE_ARENA_TABLE_START
#define ARENA_PAGES(field) ARENAS, VALUE_PAGE_BYTES, FIELD_ARENA_##field##_PAGES
#define CLASSES VARIABLE_SIZE_CLASSES, FIELD_CLASS_BYTES
#define BINS ARENAS, VARIABLE_SIZE_CLASSES, FIELD_ARENA_BINS
#define CACHES VARIABLE_CACHE_LIST, FIELD_CACHE_NEXT
#define CHUNKS                                                                                \
	VARIABLE_DIRECTORY, FIELD_DIRECTORY_SLOTS, VALUE_DIRECTORY_START, VALUE_EXTENT_BYTES, \
		FIELD_EXTENT_BASE, FIELD_EXTENT_HUGE_BYTES, FIELD_CHUNK_MAPPED_PAGES,         \
		VALUE_CHUNK_BYTES, VALUE_PAGE_BYTES

#define CACHED CACHES, CLASSES, FIELD_CACHE_STACKS, FIELD_STACK_TOP, FIELD_STACK_BOTTOM
#define IN_BLOCKS BINS, CLASSES, FIELD_BIN_BLOCKS_OUT, FIELD_ARENA_LARGE_BYTES
#define ALLOCATED IN_BLOCKS, CACHED, FIELD_ARENA_HUGE_BYTES
#define FRAGMENTED IN_BLOCKS, ARENA_PAGES(ACTIVE), FIELD_BIN_HOLLOW_PAGES
#define METADATA                                                                       \
	CHUNKS, VARIABLE_META_BYTES, FIELD_CHUNK_RUNS_TOUCHED, VALUE_CHUNK_RUNS_START, \
		VALUE_RUN_BYTES
#define MAPPED                                                                              \
	FIELD_EXTENT_COLOUR, FIELD_EXTENT_SLACK_BYTES, CHUNKS, VARIABLE_META_BYTES, ARENAS, \
		FIELD_ARENA_SPARES, FIELD_SPARE_START, FIELD_SPARE_PAGES
#define MEASURED MAPPED, CACHES, VARIABLE_SIZE_CLASSES, FIELD_CACHE_STACKS, FIELD_STACK_BOTTOM
#define LAZY_HELD CHUNKS, ARENA_PAGES(LAZY), FIELD_CHUNK_MARKS, FIELD_MARKS_LAZY, FIELD_MARKS_CLEAN
#define EVERYTHING ALLOCATED, FRAGMENTED, ARENA_PAGES(DIRTY), ARENA_PAGES(LAZY), METADATA, MEASURED

#define FIGURE(field, ...)                               \
	{                                                \
		FIGURE_BIT(field), 0, NEEDS(__VA_ARGS__) \
	}
#define DETAIL(flag, ...)                   \
	{                                   \
		0, flag, NEEDS(__VA_ARGS__) \
	}
#define LOCK(kind, ...)                                                  \
	FIGURE(kind.taken, FIELD_LOCK_TAKEN, __VA_ARGS__),               \
		FIGURE(kind.collided, FIELD_LOCK_COLLIDED, __VA_ARGS__), \
		FIGURE(kind.slept, FIELD_LOCK_SLEPT, __VA_ARGS__)

static const struct rule {
	u64 figures;
	unsigned int details;
	const enum layout_name *needs;
} rules[] = {
	FIGURE(mode, VARIABLE_CACHE_MODE, VALUE_MODE_RSEQ_CID, VALUE_MODE_RSEQ_CPU),
	FIGURE(allocated, ALLOCATED),
	FIGURE(cached, CACHED),
	FIGURE(fragmented, FRAGMENTED),
	FIGURE(dirty, ARENA_PAGES(DIRTY)),
	FIGURE(lazy, ARENA_PAGES(LAZY)),
	FIGURE(metadata, METADATA),
	FIGURE(padding, EVERYTHING),
	FIGURE(nonresident, EVERYTHING),
	FIGURE(resident, MEASURED),
	FIGURE(mapped, MAPPED),
	FIGURE(limit, VARIABLE_LIMIT),
	FIGURE(lazy_held, LAZY_HELD),
	FIGURE(lazy_reclaimed, LAZY_HELD),
	FIGURE(arenas, ARENAS),
	FIGURE(caches, CACHES),
	FIGURE(refills, CACHES, FIELD_CACHE_REFILLS),
	FIGURE(flushes, CACHES, FIELD_CACHE_FLUSHES),
	FIGURE(restarts, VARIABLE_CACHE_RESTARTS),
	FIGURE(attached, VARIABLE_THREADS),
	FIGURE(switches, VARIABLE_SWITCHES),
	FIGURE(migrations, VARIABLE_MIGRATIONS),
	FIGURE(helper, VARIABLE_HELPER),
	FIGURE(credit, ARENA_PAGES(CREDIT), ARENA_PAGES(ADVANCE)),
	LOCK(cache_lock, CACHES, FIELD_CACHE_LOCK),
	LOCK(bin_lock, BINS, FIELD_BIN_LOCK),
	LOCK(page_lock, ARENAS, FIELD_ARENA_PAGE_LOCK),
	LOCK(directory_lock, VARIABLE_DIRECTORY_LOCK),
	LOCK(other_lock, VARIABLE_OTHER_LOCK),
	DETAIL(PCMALLOC_STATS_CLASSES, BINS, CACHED, VALUE_PAGE_BYTES, FIELD_BIN_BLOCKS_OUT,
	       FIELD_BIN_RUNS, FIELD_BIN_HOLLOW_PAGES, FIELD_CLASS_RUN_PAGES, METADATA,
	       FIELD_RUN_KIND, VALUE_RUN_LARGE, FIELD_RUN_PAGES, FIELD_RUN_BLOCK_OFFSET,
	       FIELD_RUN_BLOCK_BYTES, FIELD_RUN_FREED),
	DETAIL(PCMALLOC_STATS_ARENAS, ARENA_PAGES(ACTIVE), ARENA_PAGES(DIRTY), ARENA_PAGES(LAZY),
	       FIELD_ARENA_HUGE_BYTES),
	DETAIL(PCMALLOC_STATS_CPUS, CACHED, FIELD_CACHE_ID, FIELD_CACHE_CAPACITY,
	       FIELD_CACHE_REFILLS, FIELD_CACHE_FLUSHES),
};

static bool describes_all(const struct layout_entry *layout, const enum layout_name *names)
{
	while (*names != LAYOUT_COUNT && layout[*names].count)
		names++;
	return *names == LAYOUT_COUNT;
}

void forget_undescribed(struct snapshot *snapshot, const struct layout_entry *layout)
{
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		if (describes_all(layout, rule->needs))
			continue;
		snapshot->unknown |= rule->figures;
		snapshot->unknown_details |= rule->details;
	}
	/* Where the kernel was not asked, it is the sum of the others. */
	if (snapshot->totals.lazy_source == RESIDENCY_NONE && !snapshot_knows(snapshot, padding))
		snapshot->unknown |= FIGURE_BIT(resident);
	for (const struct figure *figure = figures; figure < figures + figure_count; figure++)
		if (!figure_known(snapshot, figure))
			*(u64 *)((char *)&snapshot->totals + figure->offset) = 0;
}
