/* SPDX-License-Identifier: MIT */
/*
 * Counts resident bytes through /proc/PID/pagemap, for the process itself and for the pcmalloc
 * command. A page in swap is not resident, even while the swap cache still has a copy.
 */
#ifndef STATS_PAGEMAP_H
#define STATS_PAGEMAP_H

#include <linux/ioctl.h>

#include "base/syscall.h"

#define PAGEMAP_ENTRY_PRESENT (1UL << 63)

/* The PAGEMAP_SCAN request of Linux 6.7, which older headers lack. */
struct pagemap_query {
	u64 size, flags;
	u64 start, end, stopped_at;
	u64 regions, max_regions, max_pages;
	u64 inverted, required, any_of, reported; /* sets of PAGEMAP_IS_* */
};

struct pagemap_region {
	u64 start, end, categories;
};

#define PAGEMAP_QUERY _IOWR('f', 16, struct pagemap_query)
#define PAGEMAP_IS_PRESENT (1 << 3)
#define PAGEMAP_IS_ZERO_PAGE (1 << 5)

static inline long pagemap_count_by_query(long pagemap, u64 start, u64 end)
{
	struct pagemap_region regions[256] = { 0 };
	struct pagemap_query query = {
		.size = sizeof(query),
		.end = end,
		.regions = (uintptr_t)regions,
		.max_regions = ARRAY_SIZE(regions),
		.inverted = PAGEMAP_IS_ZERO_PAGE,
		.required = PAGEMAP_IS_PRESENT | PAGEMAP_IS_ZERO_PAGE,
		.reported = PAGEMAP_IS_PRESENT,
	};
	u64 bytes = 0;

	for (query.start = start; query.start < end; query.start = query.stopped_at) {
		long found = raw_syscall(SYS_ioctl, pagemap, PAGEMAP_QUERY, &query);

		/* A filter may report success and do nothing. */
		if (found < 0 || query.stopped_at <= query.start)
			return -1;
		for (long i = 0; i < found; i++)
			bytes += regions[i].end - regions[i].start;
	}
	return (long)bytes;
}

/* Entries do not tell the kernel's shared page of zeroes apart: memory that was only read counts. */
static inline long pagemap_count_by_entries(long pagemap, u64 start, u64 end, size_t page_size)
{
	u64 entries[1024] = { 0 }, bytes = 0;

	while (start < end) {
		size_t wanted = min_size((end - start) / page_size, ARRAY_SIZE(entries));
		long got = raw_syscall(SYS_pread64, pagemap, entries, wanted * sizeof(u64),
				       start / page_size * sizeof(u64));

		if (got < (long)sizeof(u64))
			return -1;
		for (size_t i = 0; i < got / sizeof(u64); i++, start += page_size)
			bytes += entries[i] & PAGEMAP_ENTRY_PRESENT ? page_size : 0;
	}
	return (long)bytes;
}

/* The range is page-aligned, and need not be mapped. Returns -1 if @pagemap cannot be read. */
static inline long pagemap_resident_bytes(long pagemap, const void *start, size_t size,
					  size_t page_size)
{
	u64 from = (uintptr_t)start;
	long bytes = pagemap_count_by_query(pagemap, from, from + size);

	return bytes >= 0 ? bytes : pagemap_count_by_entries(pagemap, from, from + size, page_size);
}

#endif
