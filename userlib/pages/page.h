/* SPDX-License-Identifier: MIT */
/* The units of the address space. */
#ifndef PAGES_PAGE_H
#define PAGES_PAGE_H

#include "base/compiler.h"

/* The unit of runs. The kernel's page, os_page_size, is a multiple of it. */
#define PAGE_SHIFT 12
#define PAGE_BYTES (1UL << PAGE_SHIFT)
#define PAGES(bytes) ((bytes) >> PAGE_SHIFT)
/* The unit in which a chunk is mapped: one transparent huge page. */
#define STEP_BYTES (2 * MiB)
#define STEP_PAGES PAGES(STEP_BYTES)
#define CHUNK_BYTES (32 * MiB)
#define CHUNK_PAGES PAGES(CHUNK_BYTES)

/* The sizes of blocks that share a run, and the class of the shortest. */
#define SMALL_MIN 8
#define SMALLEST_CLASS 1
#define SMALL_SHIFT 15
#define SMALL_MAX (1UL << SMALL_SHIFT)

static inline size_t size_to_pages(size_t size)
{
	return PAGES(size + PAGE_BYTES - 1);
}

#endif
