// SPDX-License-Identifier: MIT
/* The allocation functions that jemalloc adds or changes. */
#include <errno.h>
#include <string.h>

#include "api/fast.h"
#include "api/init.h"
#include "api/jemalloc/arenas.h"
#include "api/jemalloc/jemalloc.h"
#include "arena/block.h"
#include "pcmalloc.h"

#define FLAGS_ARENA (~0U << FLAGS_ARENA_SHIFT)

static size_t alignment_in(int flags)
{
	return flags & FLAGS_LG_ALIGN ? 1UL << (flags & FLAGS_LG_ALIGN) : 0;
}

static struct request request_for(size_t size, int flags)
{
	struct pcmalloc_heap *heap = numbered_heap(((unsigned int)flags >> FLAGS_ARENA_SHIFT) - 1);

	return (struct request){ .size = size ?: 1,
				 .alignment = alignment_in(flags),
				 .zero = flags & FLAGS_ZERO,
				 .exact = true,
				 .arena = heap ? heap->arena : NULL };
}

static __noinline void *alloc_with_flags(size_t size, int flags)
{
	struct request request = request_for(size, flags);
	void *block;

	if (request.arena || !fast_aligned(size, request.alignment ?: 1, &block))
		return general_alloc(&request);
	return request.zero ? memset(block, 0, class_size(fast_class(block))) : block;
}

void *mallocx(size_t size, int flags)
{
	void *block;

	if (likely(!(flags & (FLAGS_LG_ALIGN | FLAGS_ZERO | FLAGS_ARENA))) &&
	    fast_alloc(size, &block))
		return block;
	return alloc_with_flags(size, flags);
}

void *rallocx(void *block, size_t size, int flags)
{
	struct request request = request_for(size, flags);

	if (!block)
		return mallocx(size, flags);
	/* realloc() is quicker, and gives a growing small block no more than it must. */
	if (!request.alignment && !request.zero && !request.arena && size <= SMALL_MAX &&
	    size > pcmalloc_usable_size(block))
		return pcmalloc_realloc(block, size);
	return general_realloc(block, &request);
}

size_t xallocx(void *block, size_t size, size_t extra, int flags)
{
	size_t most = size + min_size(extra, SIZE_MAX - size);
	size_t usable = general_resize(block, most, flags & FLAGS_ZERO);

	return usable < size && extra ? general_resize(block, size, flags & FLAGS_ZERO) : usable;
}

size_t sallocx(const void *block, int flags __maybe_unused)
{
	return pcmalloc_usable_size((void *)block);
}

void dallocx(void *block, int flags __maybe_unused)
{
	fast_free(block);
}

void sdallocx(void *block, size_t size, int flags)
{
	fast_free_sized(block, size, alignment_in(flags));
}

size_t nallocx(size_t size, int flags)
{
	size_t alignment = alignment_in(flags);

	ensure_initialized();
	return size > MAX_SIZE || alignment > MAX_SIZE ? 0 : block_rounded_size(size, alignment);
}

/* jemalloc refuses an alignment that glibc 2.36 rounds up. The linker gives this libc's name. */
__export void *jemalloc_aligned_alloc(size_t alignment, size_t size);

void *jemalloc_aligned_alloc(size_t alignment, size_t size)
{
	if (is_power_of_2(alignment))
		return pcmalloc_aligned_alloc(alignment, size);
	errno = EINVAL;
	return NULL;
}
