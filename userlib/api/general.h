/* SPDX-License-Identifier: MIT */
/* The general paths, behind every entry point: all sizes, all modes and all options. */
#ifndef API_GENERAL_H
#define API_GENERAL_H

#include "base/compiler.h"

/* No machine has the addresses for more. */
#define MAX_SIZE (1UL << 56)

struct arena;
struct block_info;

struct request {
	size_t size;
	size_t alignment; /* a power of two, or 0 */
	bool zero;
	bool growing; /* it replaces a shorter block */
	bool exact; /* a resized block gets the usable size that a new one would */
	struct arena *arena; /* or NULL: the caches, and the arena of this CPU */
};

/* NULL comes with errno set to ENOMEM; otherwise errno is kept. */
void *general_alloc(const struct request *request);
void *general_malloc(size_t size);
void general_free(void *block);
/* For a block that has been checked and marked as free, and that its stack did not take. */
void general_free_on_miss(void *block, size_t class);
/* With the option "check", aborts unless @block could have been allocated with this size. */
void general_free_sized(void *block, size_t size, size_t alignment);

/* For realloc.c, after start-up. The first keeps errno; the second aborts on a bad pointer. */
void *general_try_alloc(const struct request *request);
struct block_info general_find(const void *block);
/* After the kernel has refused @size more bytes. Returns whether to ask again. */
__cold bool general_trim_for(size_t size);

/*
 * @block is not NULL and the size is not 0. A block stays in its heap unless the request names
 * one. Zeroing applies beyond the old usable size.
 */
void *general_realloc(void *block, const struct request *request);
/* Tries for a new size at the same address. Returns the usable size, changed or not. */
size_t general_resize(void *block, size_t size, bool zero);

size_t general_usable_size(const void *block);
/* Sets errno, or aborts with the option "xmalloc". Returns NULL. */
__cold void *out_of_memory(size_t size);

#endif
