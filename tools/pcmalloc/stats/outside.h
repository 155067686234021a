/* SPDX-License-Identifier: MIT */
/* The memory of a target that is not its heap, sorted into stacks, files and other mappings. */
#ifndef TOOL_OUTSIDE_H
#define TOOL_OUTSIDE_H

#include "../target/remote_heap.h"

enum outside_kind {
	OUTSIDE_STACKS,
	OUTSIDE_ANONYMOUS,
	OUTSIDE_SHARED,
	OUTSIDE_FILES,
	OUTSIDE_KINDS
};

struct outside_mapping {
	enum outside_kind kind;
	u64 start, end, bytes;
	char *name; /* readable; may be "" */
};

struct outside_mappings {
	struct outside_mapping *list; /* by address; each has some bytes */
	size_t count;
};

/* All the mappings of one kind. */
struct outside_part {
	enum outside_kind kind;
	u64 bytes;
	size_t mappings;
	u64 largest_bytes, largest_start;
	char largest_name[256]; /* readable; may be "" */
};

struct outside {
	u64 bytes;
	struct outside_part parts[OUTSIDE_KINDS]; /* the largest first */
};

/* @heap is sorted by address. If the process is gone, there are none. */
struct outside_mappings outside_list(const struct target *target, const struct heap_ranges *heap);
void outside_list_free(struct outside_mappings *mappings);

struct outside outside_sum(const struct outside_mappings *mappings);
/* "thread stack" and the like. */
const char *outside_noun(enum outside_kind kind);

#endif
