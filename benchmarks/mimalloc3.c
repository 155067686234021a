// SPDX-License-Identifier: MIT
/* Gives the standard names to a build of mimalloc that exports only its own, so it can be preloaded. */
#include <malloc.h>
#include <stdlib.h>

#define FORWARD(type, name, parameters, arguments) \
	type mi_##name parameters;                 \
	type name parameters                       \
	{                                          \
		return mi_##name arguments;        \
	}

/* clang-format off */
FORWARD(void *, malloc, (size_t size), (size))
FORWARD(void *, calloc, (size_t count, size_t size), (count, size))
FORWARD(void *, realloc, (void *block, size_t size), (block, size))
FORWARD(void, free, (void *block), (block))
FORWARD(void *, memalign, (size_t align, size_t size), (align, size))
FORWARD(void *, aligned_alloc, (size_t align, size_t size), (align, size))
FORWARD(int, posix_memalign, (void **block, size_t align, size_t size), (block, align, size))
FORWARD(size_t, malloc_usable_size, (void *block), (block))
