// SPDX-License-Identifier: MIT
/*
 * Stacks from .eh_frame, so programs need no frame pointers.
 *
 * Each library carries its own copy of libgcc's unwinder. Loading libgcc_s instead would
 * mean dlopen inside malloc, which the loader and dlerror themselves call. And the program's copy
 * allocates while it holds the mutex of its registered frames; ours has none registered, and
 * finds objects with _dl_find_object, which takes no lock.
 */
#include <unwind.h>

#include "profile/unwind.h"

/* The first pair is archive.ld's, in a static library; the second is the linker's own. */
extern __hidden __attribute__((weak)) const char archive_code_start[], archive_code_end[];
extern __hidden const char __ehdr_start[], _etext[];

struct walk {
	u64 *frames;
	size_t depth, limit;
	bool from_signal;
};

/* What the unwinder allocates has no stack. */
static __tls bool unwinding;

static bool in_allocator(const char *address)
{
	if (archive_code_start)
		return address > archive_code_start && address <= archive_code_end;
	return address > __ehdr_start && address <= _etext;
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
	struct walk *walk = argument;
	int interrupted;
	u64 address = _Unwind_GetIPInfo(context, &interrupted);

	if (!address || (!walk->depth &&
			 (walk->from_signal ? !interrupted : in_allocator((const char *)address))))
		return _URC_NO_REASON;
	/* Readers step back one byte into the call; a signal's frame is already at its place. */
	walk->frames[walk->depth++] = address + interrupted;
	return walk->depth < walk->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static __always_inline size_t unwind(struct walk walk)
{
	if (unwinding)
		return 0;
	unwinding = true;
	/* libgcc aborts if it cannot unwind itself, as in a program without --eh-frame-hdr. */
	if (_Unwind_FindEnclosingFunction(__builtin_return_address(0)))
		_Unwind_Backtrace(visit, &walk);
	unwinding = false;
	return walk.depth;
}

size_t unwind_stack(u64 *frames, size_t limit)
{
	return unwind((struct walk){ .frames = frames, .limit = limit });
}

size_t unwind_interrupted(u64 *frames, size_t limit)
{
	return unwind((struct walk){ .frames = frames, .limit = limit, .from_signal = true });
}
