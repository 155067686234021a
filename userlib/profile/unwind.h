/* SPDX-License-Identifier: MIT */
#ifndef PROFILE_UNWIND_H
#define PROFILE_UNWIND_H

#include "base/compiler.h"

/* Stores up to @limit return addresses, from the allocator's caller outwards. Returns how many. */
size_t unwind_stack(u64 *frames, size_t limit);

/* The same in a signal handler, from the instruction that the signal interrupted. */
size_t unwind_interrupted(u64 *frames, size_t limit);

static inline u64 stack_hash(const u64 *frames, size_t depth)
{
	u64 hash = 0;

	for (size_t i = 0; i < depth; i++)
		hash = (hash + frames[i]) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

#endif
