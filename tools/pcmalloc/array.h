/* SPDX-License-Identifier: MIT */
/* Arrays that grow at their end. */
#ifndef TOOL_ARRAY_H
#define TOOL_ARRAY_H

#include <string.h>

#include "commands.h"

/* Adds a zeroed element to an array that only this macro grows, and returns its address. */
#define append(array, count) \
	((array) = grow_array(array, count, sizeof(typeof(*(array)))), &(array)[(count)++])

static inline void *grow_array(void *array, size_t count, size_t size)
{
	if (!count || is_power_of_2(count))
		array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		fail(EXIT_FAILURE, "out of memory");
	memset((char *)array + count * size, 0, size);
	return array;
}

#endif
