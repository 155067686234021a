/* SPDX-License-Identifier: MIT */
/* Ranges of code, sorted so that the one at an address is found by bisection. */
#ifndef TOOL_RANGES_H
#define TOOL_RANGES_H

#include "../commands.h"

struct range {
	u64 start, end;
	const void *owner;
};

struct ranges {
	struct range *list;
	size_t count;
};

static inline void ranges_add(struct ranges *ranges, u64 start, u64 end, const void *owner)
{
	*append(ranges->list, ranges->count) = (struct range){ start, end, owner };
}

/* @order sorts by start. Of ranges that start alike, the last is the one found. */
static inline void ranges_sort(struct ranges *ranges, int (*order)(const void *, const void *))
{
	if (ranges->count)
		qsort(ranges->list, ranges->count, sizeof(*ranges->list), order);
}

/* NULL between ranges: in a stripped file, the nearest would usually be the wrong one. */
static inline const void *ranges_find(const struct ranges *ranges, u64 address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ranges->list[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < ranges->list[low - 1].end ? ranges->list[low - 1].owner : NULL;
}

#endif
