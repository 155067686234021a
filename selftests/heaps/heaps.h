/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_HEAPS_H
#define SELFTESTS_HEAPS_H

#include <pcmalloc.h>

#include "load.h"
#include "process.h"

/* A small, a large and a huge block. */
static const size_t kinds[] = { 100, 300 * KiB, 33 * MiB };

static inline struct pcmalloc_heap *new_heap_in(enum pcmalloc_source source, const char *directory)
{
	struct pcmalloc_heap *heap;
	int error = pcmalloc_heap_create(&heap, source, directory);

	if (error == EOPNOTSUPP)
		skip("/tmp has no O_TMPFILE or fallocate()");
	check_eq(error, 0);
	return heap;
}

static inline struct pcmalloc_heap *new_heap(enum pcmalloc_source source)
{
	return new_heap_in(source, source == PCMALLOC_SOURCE_FILE ? "/tmp" : NULL);
}

static inline void *filled_block(struct pcmalloc_heap *heap, size_t size, int byte)
{
	void *block = pcmalloc_heap_malloc(heap, size);

	check(block, "no block of %zu bytes: %m", size);
	return memset(block, byte, size);
}

static inline struct pcmalloc_heap_stats stats_of(struct pcmalloc_heap *heap)
{
	struct pcmalloc_heap_stats stats;

	pcmalloc_heap_stats_get(heap, &stats, sizeof(stats));
	return stats;
}

static inline u64 figure(const char *name)
{
	u64 value;

	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

static inline bool in_data_segment(const void *block)
{
	extern char end;

	return (uintptr_t)block >= (uintptr_t)&end && (uintptr_t)block < (uintptr_t)sbrk(0);
}

#endif
