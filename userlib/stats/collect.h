/* SPDX-License-Identifier: MIT */
/*
 * Adds up a heap's counters without a lock. The same code serves the process itself and the
 * pcmalloc command, so it reaches memory only through a view and trusts nothing that it finds.
 */
#ifndef STATS_COLLECT_H
#define STATS_COLLECT_H

#include "arena/arena.h"
#include "arena/directory.h"
#include "cache/cache.h"
#include "stats/snapshot.h"

/* The addresses of the variables with these names. */
struct heap_roots {
	const void *cache_mode, *cache_list, *cache_restarts;
	const void *size_classes, *arena_table, *directory, *meta_bytes, *limit_bytes, *helper;
	const void *directory_lock_counts, *other_lock_counts;
};

#define LAYOUT_MIX(hash, number) ((hash)*1000003 + (u64)(number))
#define LAYOUT_MIX4(a, b, c, d) LAYOUT_MIX(LAYOUT_MIX(LAYOUT_MIX((u64)(a), b), c), d)
/* Changes with the structures that are read, so that a mismatched build is refused. */
#define HEAP_LAYOUT                                                                              \
	LAYOUT_MIX4(LAYOUT_MIX4(sizeof(struct arena), offsetof(struct arena, pages.large),       \
				offsetof(struct arena, bins), offsetof(struct bin, blocks_out)), \
		    LAYOUT_MIX4(sizeof(struct chunk), offsetof(struct chunk, marks),             \
				offsetof(struct chunk, runs_touched), sizeof(struct extent)),    \
		    LAYOUT_MIX4(sizeof(struct cache), offsetof(struct cache, refills),           \
				offsetof(struct cache, next), sizeof(struct size_class)),        \
		    LAYOUT_MIX(sizeof(struct options), sizeof(struct heap_roots)))

enum view_slot {
	VIEW_CLASSES,
	VIEW_TABLE,
	VIEW_ITEM,
	VIEW_SLOTS
};

/* No fetch is larger. */
#define VIEW_FETCH_MAX (256 * MiB)

struct heap_view {
	/* The memory, or a copy that lasts until @slot is used again. NULL if it is not mapped. */
	const void *(*fetch)(struct heap_view *view, enum view_slot slot, const void *address,
			     size_t size);
	/* If set, is told of the heap's pages; then again of the @lazy ones among them. */
	void (*measure)(struct heap_view *view, const void *start, size_t size, bool lazy);
	size_t page_size;
	u64 max_mapped; /* a larger heap cannot be real; this bounds the work */
};

/*
 * Fills a zeroed snapshot, except for what the kernel must tell. Returns NULL, or what is wrong
 * with the heap. A remote reader has no RCU protection, and should then try again.
 */
const char *collect(const struct heap_roots *roots, struct heap_view *view,
		    struct snapshot *snapshot);

/* Completes a snapshot with how many of the measured bytes, and of the lazy ones, are resident. */
void collect_residency(struct snapshot *snapshot, u64 resident, u64 lazy_held, u64 source);

#endif
