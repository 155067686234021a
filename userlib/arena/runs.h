/* SPDX-License-Identifier: MIT */
/* Runs of pages, for bins and as large blocks. */
#ifndef ARENA_RUNS_H
#define ARENA_RUNS_H

#include "arena/chunk.h"

/* A run for a bin, with its page map filled in; or NULL. */
struct run *run_alloc_small(struct arena *arena, unsigned int class);
void run_free_small(struct run *run);

/* @size plus @alignment is at most LARGE_MAX. Zeroing touches no page that is known to be zero. */
void *run_alloc_large(struct arena *arena, size_t size, size_t alignment, bool zero);
/* Aborts unless @block is a live large block. */
void run_free_large(void *block);
/* In place, or not at all. */
bool run_resize_large(struct run *run, size_t size);

static inline bool is_large_block(const struct run *run, const void *block)
{
	return run->kind == RUN_LARGE && run_address(run) == block && !READ_ONCE(run->in_cache);
}

#endif
