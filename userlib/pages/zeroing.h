/* SPDX-License-Identifier: MIT */
/* Zeroing and copying that leave alone the pages which the program has never written. */
#ifndef PAGES_ZEROING_H
#define PAGES_ZEROING_H

#include <string.h>

#include "pages/page.h"
#include "pages/source.h"

/* In a shorter block, most pages are written anyway, by it or by its neighbours. */
#define SPARSE_BLOCK_MIN (3 * PAGE_BYTES)

static inline bool is_blank(const char *start, size_t size)
{
	return !start[0] && !memcmp(start, start + 1, size - 1);
}

/* Blank pages may be discarded through @source, unless that is NULL. */
void zero_sparsely(char *start, size_t size, struct source *source);
void copy_sparsely(char *to, const char *from, size_t size);

/* Writes to each of these free pages, which cancels MADV_FREE. */
static inline void touch_pages(char *start, size_t pages)
{
	for (size_t page = 0; page < pages; page++)
		WRITE_ONCE(start[page * PAGE_BYTES], 0);
}

static inline void *zero_small_block(void *block, size_t size)
{
	if (likely(size < SPARSE_BLOCK_MIN))
		return memset(block, 0, size);
	zero_sparsely(block, size, NULL);
	return block;
}

#endif
