/* SPDX-License-Identifier: MIT */
/* The thread and stack that allocated, freed or accessed a watched block. */
#ifndef DEBUG_TRACE_H
#define DEBUG_TRACE_H

#include "base/syscall.h"
#include "profile/unwind.h"

#define TRACE_DEPTH 24

struct trace {
	u32 thread; /* 0 if unknown */
	u32 depth;
	u64 frames[TRACE_DEPTH]; /* return addresses, innermost first */
};

static inline void trace_take(struct trace *trace)
{
	trace->depth = unwind_stack(trace->frames, TRACE_DEPTH);
	trace->thread = raw_syscall(SYS_gettid);
}

#endif
