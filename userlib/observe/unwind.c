// SPDX-License-Identifier: MIT
/*
 * Stacks from .eh_frame, so programs need no frame pointers.
 *
 * The shared library carries its own copy of libgcc's unwinder. Loading libgcc_s instead would
 * mean dlopen inside malloc, which the loader and dlerror themselves call. And the program's copy
 * allocates while it holds the mutex of its registered frames; ours has none registered, and
 * finds objects with _dl_find_object, which takes no lock.
 */
#include <unwind.h>

#include "observe/unwind.h"

struct walk {
	u64 *frames;
	size_t depth, limit;
	bool past_allocator;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	int interrupted;
	u64 address = _Unwind_GetIPInfo(context, &interrupted);

	if (!walk->past_allocator) {
		walk->past_allocator = address == walk->frames[0];
		return _URC_NO_REASON;
	}
	if (!address || walk->depth == walk->limit)
		return _URC_END_OF_STACK;
	/* Readers step back one byte into the call; a signal's frame is already at its place. */
	walk->frames[walk->depth++] = address + interrupted;
	return _URC_NO_REASON;
}

size_t unwind_stack(u64 *frames, size_t limit, const void *caller)
{
	struct walk walk = { .frames = frames, .depth = 1, .limit = limit };

	frames[0] = (uintptr_t)caller;
	if (limit > 1)
		_Unwind_Backtrace(visit, &walk);
	return walk.depth;
}
