/* SPDX-License-Identifier: MIT */
/* Mapping more pages for a page heap. Both are called with its lock, and drop it meanwhile. */
#ifndef ARENA_GROWTH_H
#define ARENA_GROWTH_H

#include "arena/arena.h"

/* Returns a listed free run of at least @pages, or NULL. */
struct run *grow_heap(struct arena *arena, size_t pages);
/* Tries to add at least @pages to the end of @chunk. */
void grow_chunk(struct arena *arena, struct chunk *chunk, size_t pages);

#endif
