/* SPDX-License-Identifier: MIT */
/* What is kept about a watched block: who handled it, and whether the bytes around it changed. */
#ifndef DEBUG_EVIDENCE_H
#define DEBUG_EVIDENCE_H

#include <string.h>

#include "base/syscall.h"
#include "debug/guard_layout.h"
#include "profile/unwind.h"

/* Rare in data: neither zero, nor all ones, nor part of any UTF-8 text. */
#define SLACK_BYTE 0xf7

static inline void slack_fill(char *start, const char *end)
{
	memset(start, SLACK_BYTE, end - start);
}

/* The first byte that has changed, or NULL. */
static inline const char *slack_find_write(const char *start, const char *end)
{
	if (start == end ||
	    ((u8)*start == SLACK_BYTE && !memcmp(start, start + 1, end - start - 1)))
		return NULL;
	while (start < end - 1 && (u8)*start == SLACK_BYTE)
		start++;
	return start;
}

static inline void trace_take(struct trace *trace)
{
	trace->depth = unwind_stack(trace->frames, TRACE_DEPTH);
	trace->thread = raw_syscall(SYS_gettid);
}

/* Of at most @depth frames. */
static inline u64 trace_hash(const struct trace *trace, size_t depth)
{
	u64 hash = 0;

	for (size_t i = 0; i < min_size(depth, trace->depth); i++)
		hash = (hash + trace->frames[i]) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

#endif
