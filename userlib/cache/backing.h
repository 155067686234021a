/* SPDX-License-Identifier: MIT */
/* What stands behind a stack: a bin, or for a medium class the page heap. */
#ifndef CACHE_BACKING_H
#define CACHE_BACKING_H

#include "arena/arena.h"
#include "arena/runs.h"

/* Between 1 and @count blocks, or 0 if memory has run out. */
static inline size_t backing_alloc(unsigned int class, void **blocks, size_t count)
{
	if (likely(!class_is_medium(class)))
		return bin_alloc(arena_choose(), class, blocks, count);
	blocks[0] = run_alloc_large(arena_choose(), class_size(class), 0, false);
	return !!blocks[0];
}

static inline void backing_free(unsigned int class, void **blocks, size_t count)
{
	if (likely(!class_is_medium(class))) {
		bin_free(class, blocks, count);
		return;
	}
	while (count--) {
		WRITE_ONCE(run_of(blocks[count])->in_cache, false);
		run_free_large(blocks[count]);
	}
}

#endif
