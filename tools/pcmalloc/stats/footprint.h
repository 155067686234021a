/* SPDX-License-Identifier: MIT */
/* What the kernel says of a running process's memory, beside and around its heap. */
#ifndef TOOL_FOOTPRINT_H
#define TOOL_FOOTPRINT_H

#include "../target/remote_heap.h"

/* Bytes. */
struct footprint {
	u64 rss;
	u64 anonymous, files, shared; /* the parts of it that are not the heap */
	u64 swapped, locked;
};

static inline u64 footprint_not_heap(const struct footprint *footprint)
{
	return footprint->anonymous + footprint->files + footprint->shared;
}

/* Takes up to @wanted from @part, and returns what is still wanted. */
static inline u64 deduct(u64 *part, u64 wanted)
{
	u64 taken = min_size(*part, wanted);

	*part -= taken;
	return wanted - taken;
}

/* @heap is the heap's resident bytes. False, with errno set, if the process is gone. */
bool footprint_read(pid_t thread, u64 heap, struct footprint *footprint);

/*
 * The resident bytes of a heap that PSS charges to the other processes that map them: of a page
 * that four share, three quarters. False, with errno set, if /proc will not say.
 */
bool footprint_charged_to_others(const struct target *target, const struct heap_ranges *ranges,
				 u64 *bytes);

#endif
