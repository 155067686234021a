/* SPDX-License-Identifier: MIT */
/* The bytes beside a watched block, which are filled so that a write to them shows later. */
#ifndef DEBUG_RED_ZONE_H
#define DEBUG_RED_ZONE_H

#include <string.h>

#include "base/compiler.h"

/* Rare in data: neither zero, nor all ones, nor part of any UTF-8 text. */
#define RED_ZONE_PATTERN 0xf7

static inline void red_zone_fill(char *start, const char *end)
{
	memset(start, RED_ZONE_PATTERN, end - start);
}

/* The first byte that has changed, or NULL. */
static inline const char *red_zone_find_write(const char *start, const char *end)
{
	if (start == end ||
	    ((u8)*start == RED_ZONE_PATTERN && !memcmp(start, start + 1, end - start - 1)))
		return NULL;
	while (start < end - 1 && (u8)*start == RED_ZONE_PATTERN)
		start++;
	return start;
}

#endif
