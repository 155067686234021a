/* SPDX-License-Identifier: MIT */
/* What stands behind a stack: a bin, or for a medium class the page heap. */
#ifndef CACHE_BACKING_H
#define CACHE_BACKING_H

#include "arena/placement.h"
#include "cache/medium.h"

/* Between 1 and @count blocks, or 0 if memory has run out. */
static inline size_t backing_alloc(unsigned int class, void **blocks, size_t count)
{
	if (unlikely(class_is_medium(class)))
		return medium_from_pages(class, blocks, count);
	return bin_alloc(arena_choose(), class, blocks, count);
}

static inline void backing_free(unsigned int class, void **blocks, size_t count)
{
	if (unlikely(class_is_medium(class)))
		medium_to_pages(blocks, count);
	else
		bin_free(class, blocks, count);
}

#endif
