/* SPDX-License-Identifier: MIT */
/* The arena of an explicit heap. It stays in the table for good, but may be vacant. */
#ifndef HEAPS_LIFETIME_H
#define HEAPS_LIFETIME_H

#include "arena/arena.h"

/* NULL for lack of memory. */
struct arena *arena_create(struct source *source);
/* Gives up the memory of an empty one, which then reads as all zeros until it is used again. */
void arena_vacate(struct arena *arena);
void arena_reuse(struct arena *arena, struct source *source);

#endif
