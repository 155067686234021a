/* SPDX-License-Identifier: MIT */
/* Another process's statistics, read from its counters and its page tables. */
#ifndef TOOL_REMOTE_HEAP_H
#define TOOL_REMOTE_HEAP_H

#include "target.h"

/* Overwrites @snapshot, including its rows if it has room for them. */
bool remote_snapshot(struct target *target, struct snapshot *snapshot);
/* The same without residency, which takes a look at every page. */
bool remote_counts(struct target *target, struct snapshot *snapshot);

struct heap_range {
	u64 start, size; /* whole pages */
	u64 resident; /* 0 for a core */
	bool lazy; /* lazily freed, and part of another range */
};

struct heap_ranges {
	struct heap_range *list; /* the caller frees it */
	size_t count;
};

/* The same, and overwrites @ranges with where the heap's pages were, by address. */
bool remote_survey(struct target *target, struct snapshot *snapshot, struct heap_ranges *ranges);

#endif
