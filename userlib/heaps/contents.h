/* SPDX-License-Identifier: MIT */
/* All that is in one arena at once. Only for an arena that serves no CPU. */
#ifndef HEAPS_CONTENTS_H
#define HEAPS_CONTENTS_H

#include "arena/arena.h"

typedef int block_visitor(void *block, size_t size, void *context);

/*
 * Visits the live blocks by rising address, with no lock held, until @visit returns other than 0.
 * It may free the block that it is given; nothing else may allocate or free in @arena meanwhile.
 */
int arena_walk(struct arena *arena, block_visitor *visit, void *context);

/* Frees every block and every chunk, which leaves @arena as new. Nobody else may be using it. */
void arena_empty(struct arena *arena);

/* Of its chunks and huge blocks. */
size_t arena_mapped_bytes(const struct arena *arena);

#endif
