/* SPDX-License-Identifier: MIT */
/* The fast paths: a gate, a class and one restartable sequence. Anything else is a tail call. */
#ifndef API_FAST_H
#define API_FAST_H

#include "api/general.h"
#include "arena/chunk.h"
#include "base/options.h"
#include "cache/rseq.h"
#include "observe/gates.h"
#include "observe/sampler.h"

/* While sampling, the first gate is closed, and the bytes @asked for count towards a sample. */
static __always_inline bool fast_take(size_t size, size_t asked, void **block)
{
	if (likely(size < READ_ONCE(gates.malloc_limit)))
		return likely(rseq_pop(size_to_class(size), block));
	if (size >= READ_ONCE(gates.sampling_limit) || asked > sampler_countdown ||
	    !rseq_pop(size_to_class(size), block))
		return false;
	sampler_countdown -= asked;
	return true;
}

static __always_inline bool fast_alloc(size_t size, void **block)
{
	return fast_take(size, size, block);
}

static __always_inline bool fast_aligned(size_t size, size_t alignment, void **block)
{
	return size <= SMALL_MAX && alignment <= PAGE_BYTES &&
	       fast_take(round_up(size ?: 1, alignment), size, block);
}

/* For a gate that is open, and a block that passes it. Class 0 has a stack that is always full. */
static __always_inline size_t fast_class(const void *block)
{
	return chunk_of(block)->class_of[page_of(block)];
}

static __always_inline bool passes_free_gate(const void *block)
{
	return likely((uintptr_t)block & READ_ONCE(gates.free_mask));
}

static __always_inline void fast_free(void *block)
{
	if (!passes_free_gate(block) || unlikely(rseq_push(fast_class(block), block) != PUSHED))
		general_free(block);
}

/* The page map is as cheap as the size, and cannot be wrong. */
static __always_inline void fast_free_sized(void *block, size_t size, size_t alignment)
{
	if (!passes_free_gate(block) || unlikely(rseq_push(fast_class(block), block) != PUSHED))
		general_free_sized(block, size, alignment);
}

#endif
