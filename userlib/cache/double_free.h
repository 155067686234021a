/* SPDX-License-Identifier: MIT */
/*
 * free() writes a key into the first bytes of a small block, and malloc() wipes it. A block that is
 * freed with the key in place is only a suspect, since the program may have stored that value.
 */
#ifndef CACHE_DOUBLE_FREE_H
#define CACHE_DOUBLE_FREE_H

#include "base/compiler.h"

/* Odd, and neither text, a small number nor a round float: no common datum starts like this. */
#define FREE_KEY 0xf7ee91c5U

typedef u32 __attribute__((may_alias)) free_key_t;

static __always_inline bool has_free_key(const void *block)
{
	return *(const free_key_t *)block == FREE_KEY;
}

static __always_inline void set_free_key(void *block)
{
	*(free_key_t *)block = FREE_KEY;
}

static __always_inline void *wipe_free_key(void *block)
{
	*(free_key_t *)block = 0;
	return block;
}

/* Aborts if a suspect is in a cache, or free in its run. */
__cold void check_double_free(unsigned int class, const void *block);

#endif
