/* SPDX-License-Identifier: MIT */
/* Arrays on the heap. Running out of memory ends the program. */
#ifndef COMMON_ARRAY_H
#define COMMON_ARRAY_H

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

/* Adds a zeroed element to an array that only this macro grows, and returns its address. */
#define append(array, count) \
	((array) = grow_array(array, count, sizeof(typeof(*(array)))), &(array)[(count)++])

static inline void *resize_array(void *array, size_t count, size_t size)
{
	array = reallocarray(array, count ?: 1, size);
	if (!array)
		errx(EXIT_FAILURE, "out of memory");
	return array;
}

static inline void *zeroed_array(size_t count, size_t size)
{
	return memset(resize_array(NULL, count, size), 0, count * size);
}

static inline void *grow_array(void *array, size_t count, size_t size)
{
	if (!array || !count || is_power_of_2(count))
		array = resize_array(array, 2 * count, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

#endif
