// SPDX-License-Identifier: MIT
/* The malloc family, under pcmalloc's names and, but for the prefixed library, libc's. */
#include <errno.h>
#include <string.h>

#include "api/fast.h"
#include "api/init.h"
#include "arena/block.h"
#include "base/os.h"
#include "control/housekeeping.h"
#include "pages/zeroing.h"
#include "pcmalloc.h"

__cacheline_aligned void *pcmalloc_malloc(size_t size)
{
	void *block;

	return fast_alloc(size, &block) ? block : general_malloc(size);
}

__cacheline_aligned void pcmalloc_free(void *block)
{
	fast_free(block);
}

void pcmalloc_free_sized(void *block, size_t size)
{
	fast_free_sized(block, size, 0);
}

void pcmalloc_free_aligned_sized(void *block, size_t alignment, size_t size)
{
	fast_free_sized(block, size, alignment);
}

void *pcmalloc_calloc(size_t count, size_t size)
{
	size_t bytes;
	void *block;

	if (__builtin_mul_overflow(count, size, &bytes))
		return out_of_memory(SIZE_MAX);
	if (fast_alloc(bytes, &block))
		return zero_small_block(block, class_size(size_to_class(bytes)));
	ensure_initialized();
	if (!bytes && option(sysv))
		return NULL;
	return general_alloc(&(struct request){ .size = bytes, .zero = true });
}

void *pcmalloc_realloc(void *block, size_t size)
{
	size_t usable;
	void *moved;

	if (!block)
		return pcmalloc_malloc(size);
	if (!size) {
		pcmalloc_free(block);
		return NULL;
	}
	usable = passes_free_gate(block) ? class_size(fast_class(block)) : 0;
	if (usable &&
	    (size < READ_ONCE(gates.malloc_limit) || size < READ_ONCE(gates.sampling_limit))) {
		if (small_block_serves(usable, size))
			return block;
		if (fast_alloc(size, &moved)) {
			memcpy(moved, block, min_size(usable, size));
			fast_free(block);
			return moved;
		}
	}
	return general_realloc(block, &(struct request){ .size = size });
}

void *pcmalloc_reallocarray(void *block, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return out_of_memory(SIZE_MAX);
	return pcmalloc_realloc(block, bytes);
}

/* As glibc's, it rounds any alignment up to a power of two. */
void *pcmalloc_memalign(size_t alignment, size_t size)
{
	void *block;

	if (alignment > SIZE_MAX / 2 + 1) {
		errno = EINVAL;
		return NULL;
	}
	alignment = alignment > 1 ? 2UL << ilog2(alignment - 1) : 1;
	if (fast_aligned(size, alignment, &block))
		return block;
	return general_alloc(&(struct request){ .size = size, .alignment = alignment });
}

void *pcmalloc_aligned_alloc(size_t alignment, size_t size)
{
	return pcmalloc_memalign(alignment, size);
}

int pcmalloc_posix_memalign(void **block, size_t alignment, size_t size)
{
	void *aligned;

	if (!is_power_of_2(alignment) || alignment < sizeof(void *))
		return EINVAL;
	aligned = pcmalloc_memalign(alignment, size);
	if (!aligned)
		return ENOMEM;
	*block = aligned;
	return 0;
}

void *pcmalloc_valloc(size_t size)
{
	ensure_initialized();
	return pcmalloc_memalign(os_page_size, size);
}

void *pcmalloc_pvalloc(size_t size)
{
	ensure_initialized();
	return pcmalloc_valloc(size > PTRDIFF_MAX ? size : round_up(size, os_page_size));
}

size_t pcmalloc_usable_size(void *block)
{
	size_t size = passes_free_gate(block) ? class_size(fast_class(block)) : 0;

	return size ?: general_usable_size(block);
}

int pcmalloc_trim(void)
{
	bool purged;

	ensure_initialized();
	purged = housekeeping_trim();
	rcu_reclaim();
	return purged;
}

#ifndef PCMALLOC_PREFIXED
/* Declared in assembly: libc's headers give these names attributes that an alias may not add. */
#define ALSO_NAMED(function, name) \
	__asm__(".globl " #name "\n.type " #name ", %function\n.set " #name ", " #function)

ALSO_NAMED(pcmalloc_malloc, malloc);
ALSO_NAMED(pcmalloc_malloc, __libc_malloc);
ALSO_NAMED(pcmalloc_free, free);
ALSO_NAMED(pcmalloc_free, cfree);
ALSO_NAMED(pcmalloc_free, __libc_free);
ALSO_NAMED(pcmalloc_free_sized, free_sized);
ALSO_NAMED(pcmalloc_free_aligned_sized, free_aligned_sized);
ALSO_NAMED(pcmalloc_calloc, calloc);
ALSO_NAMED(pcmalloc_calloc, __libc_calloc);
ALSO_NAMED(pcmalloc_realloc, realloc);
ALSO_NAMED(pcmalloc_realloc, __libc_realloc);
ALSO_NAMED(pcmalloc_reallocarray, reallocarray);
ALSO_NAMED(pcmalloc_reallocarray, __libc_reallocarray);
ALSO_NAMED(pcmalloc_memalign, memalign);
ALSO_NAMED(pcmalloc_memalign, __libc_memalign);
ALSO_NAMED(pcmalloc_aligned_alloc, aligned_alloc);
ALSO_NAMED(pcmalloc_posix_memalign, posix_memalign);
ALSO_NAMED(pcmalloc_valloc, valloc);
ALSO_NAMED(pcmalloc_valloc, __libc_valloc);
ALSO_NAMED(pcmalloc_pvalloc, pvalloc);
ALSO_NAMED(pcmalloc_pvalloc, __libc_pvalloc);
ALSO_NAMED(pcmalloc_usable_size, malloc_usable_size);
#endif
