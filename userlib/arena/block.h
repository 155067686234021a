/* SPDX-License-Identifier: MIT */
/* Blocks of any size, straight from and to arenas. */
#ifndef ARENA_BLOCK_H
#define ARENA_BLOCK_H

#include "arena/size_class.h"
#include "pages/chunk.h"

/* What a live block is. */
struct block_info {
	struct arena *arena;
	size_t size; /* usable */
	unsigned int class; /* 0 unless small */
	bool sampled; /* a large block that may be in the heap profile; any huge one may be */
};

/* The small class that serves @size at @alignment, a power of two or 0; or 0 if none does. */
static inline unsigned int block_class(size_t size, size_t alignment)
{
	if (size > SMALL_MAX || alignment > PAGE_BYTES)
		return 0;
	/* Runs start on a page, and a multiple of the alignment rounds up to another. */
	return size_to_class(alignment ? round_up(size ?: 1, alignment) : size);
}

/* Whether realloc() should leave a small block of @usable bytes as it is. */
static inline bool small_block_serves(size_t usable, size_t size)
{
	return size <= usable && (size > usable / 2 || usable <= 16);
}

/* The usable size of a new block. @size is at most PTRDIFF_MAX. */
size_t block_rounded_size(size_t size, size_t alignment);

/* How a large or huge block is wanted. */
enum big_flags {
	BIG_ZERO = 1 << 0,
	BIG_GROWING = 1 << 1, /* realloc() has to move it to make it longer */
};

/* A large or huge block, whatever the size; or NULL. */
void *block_alloc_big(struct arena *arena, size_t size, size_t alignment, unsigned int flags);
/* Whether a huge block that shrinks to @size should stay one. */
bool block_stays_huge(size_t size);

/* Aborts on the bad pointers that can be told cheaply. */
struct block_info block_find(const void *block);
/* Aborts unless @block is live, or in a cache. Safe on any address. */
void block_check(const void *block);
/* For a block that no cache may hold. */
void block_free(void *block, const struct block_info *info);

/*
 * Gives a large or huge block a new size without copying it, or returns NULL. Only a huge one can
 * move, and only if @may_move.
 */
void *block_resize(void *block, const struct block_info *info, size_t size, size_t alignment,
		   bool may_move);

#endif
