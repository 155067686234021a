/* SPDX-License-Identifier: MIT */
/*
 * Asks the kernel how much of this process's memory is resident: through the module if it is
 * there, and otherwise through pagemap. mincore() would need no descriptor, but systemd's
 * @system-service kills for it, and it counts pages that have gone to swap and are still cached.
 */
#ifndef STATS_RESIDENCY_H
#define STATS_RESIDENCY_H

#include "base/compiler.h"

/* The values of "lazy_source". */
enum residency_source {
	RESIDENCY_NONE = 0,
	RESIDENCY_MODULE = 2,
	RESIDENCY_PAGEMAP = 3,
};

struct residency {
	long device, pagemap; /* negative if they could not be opened */
	enum residency_source source; /* NONE once a range could not be measured */
};

/* Leaves descriptors open, so it is for a subprocess only. */
void residency_open(struct residency *residency);
/* @start and @size are page-aligned. What is no longer mapped is not resident. */
size_t residency_count(struct residency *residency, const void *start, size_t size);

static inline const char *residency_source_name(u64 source)
{
	if (source == RESIDENCY_MODULE)
		return "module";
	return source == RESIDENCY_PAGEMAP ? "pagemap" : "none";
}

#endif
