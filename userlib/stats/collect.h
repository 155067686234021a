/* SPDX-License-Identifier: MIT */
/*
 * Adds up a heap's counters without a lock. The same code serves the process itself and the
 * pcmalloc command, so it reaches memory only through a view and a layout, and trusts nothing
 * that it finds.
 */
#ifndef STATS_COLLECT_H
#define STATS_COLLECT_H

#include "cache/cache.h"
#include "pages/page.h"
#include "stats/layout.h"
#include "stats/snapshot.h"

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
 * Fills a snapshot afresh, except for what the kernel must tell. Returns NULL, or what is wrong
 * with the heap. A remote reader has no RCU protection, and should then try again.
 */
const char *collect(const struct layout_entry *layout, struct heap_view *view,
		    struct snapshot *snapshot);

/* Completes a snapshot with how many of the measured bytes, and of the lazy ones, are resident. */
void collect_residency(struct snapshot *snapshot, u64 resident, u64 lazy_held, u64 source);

#endif
