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

/* @heap is sorted by address. If the process is gone, all is zero. */
void outside_measure(const struct target *target, const struct heap_ranges *heap,
		     struct outside *outside);

#endif
