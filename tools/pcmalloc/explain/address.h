/* SPDX-License-Identifier: MIT */
/* What an address is to the heap of a process or of a core. */
#ifndef TOOL_EXPLAIN_ADDRESS_H
#define TOOL_EXPLAIN_ADDRESS_H

#include "../target/target.h"
#include "profile/table.h"

enum place {
	PLACE_OUTSIDE,
	PLACE_METADATA,
	PLACE_FREE_PAGES,
	PLACE_SPARE,
	PLACE_RUN_END, /* too short for one more block */
	PLACE_GUARD_POOL, /* where no block is remembered */
	/* In a block, or in the unused part of its pages. */
	PLACE_SMALL,
	PLACE_MEDIUM,
	PLACE_LARGE,
	PLACE_HUGE,
	PLACE_SAMPLED, /* it has pages of its own, whatever its size */
	PLACE_GUARDED,
};

enum block_state {
	BLOCK_IN_USE,
	BLOCK_FREE,
	BLOCK_CACHED,
	BLOCK_ON_ITS_WAY, /* in a lock's backlog */
	BLOCK_CHANGING,
};

struct call_stack {
	u64 thread; /* 0 if unknown */
	size_t depth;
	u64 frames[PROFILE_DEPTH_MAX]; /* return addresses, innermost first */
};

struct finding {
	enum place place;
	u64 start, size; /* of the block, or whatever else is there */
	const char *record; /* what the metadata is */
	enum block_state state;
	u64 cache_id;
	bool explicit_heap;
	u64 arena_index;
	struct call_stack allocated, freed;
};

bool find_address(const struct target *target, u64 address, struct finding *finding);

#endif
