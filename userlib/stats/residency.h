/* SPDX-License-Identifier: MIT */
/*
 * Splits memory that was given up with MADV_FREE into what the kernel still holds and what it has
 * reclaimed. Makes system calls, so hold no allocator lock; does not allocate.
 */
#ifndef STATS_RESIDENCY_H
#define STATS_RESIDENCY_H

#include <linux/pcmalloc.h>

#include "base/compiler.h"

enum residency_source {
	RESIDENCY_NONE,
	RESIDENCY_MINCORE,
	RESIDENCY_MODULE
};

/* Start from all zeroes. Ranges that are no longer mapped count as reclaimed. */
struct residency {
	u64 held; /* bytes */
	u64 reclaimed;
	enum residency_source source; /* NONE if neither can be asked: all counts as held */

	bool started;
	long device;
	u32 queued;
	struct pcmalloc_range queue[32];
};

/* @start and @length are page-aligned. */
void residency_add(struct residency *residency, const void *start, size_t length);
/* Completes the figures. */
void residency_finish(struct residency *residency);

static inline const char *residency_source_name(u64 source)
{
	if (source == RESIDENCY_MODULE)
		return "module";
	return source == RESIDENCY_MINCORE ? "mincore" : "none";
}

#endif
