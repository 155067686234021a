/* SPDX-License-Identifier: MIT */
/* The fast paths: a gate, a class and one restartable sequence. Anything else is a tail call. */
#ifndef API_FAST_H
#define API_FAST_H

#include "api/general.h"
#include "cache/double_free.h"
#include "cache/rseq.h"
#include "control/gates.h"
#include "options/options.h"
#include "pages/chunk.h"
#include "profile/sampler.h"

/* Refills hand out ascending addresses, and blocks are often freed in that order too. */
#define PREFETCH_DISTANCE (4L * CACHE_LINE)

/* The compiler folds no atomic load into the instruction that uses it. */
#ifdef __x86_64__
static __always_inline bool below_gate(size_t size, const size_t *gate)
{
	bool below;

	__asm__ volatile("cmpq %2, %1" : "=@ccb"(below) : "r"(size), "m"(*gate));
	return below;
}

static __always_inline bool mask_by_gate(size_t *bits, const size_t *gate)
{
	bool any;

	__asm__ volatile("andq %2, %1" : "=@ccnz"(any), "+r"(*bits) : "m"(*gate));
	return any;
}
#else
#define below_gate(size, gate) ((size) < READ_ONCE(*(gate)))
#define mask_by_gate(bits, gate) (*(bits) &= READ_ONCE(*(gate)))
#endif

static __always_inline bool fast_pop(size_t class, void **block)
{
	if (unlikely(!rseq_pop(class, block)))
		return false;
	__builtin_prefetch((char *)wipe_free_key(*block) + PREFETCH_DISTANCE);
	return true;
}

/* While sampling, the first gate is closed, and the bytes @asked for count towards a sample. */
static __always_inline bool fast_take(size_t size, size_t asked, void **block)
{
	if (likely(below_gate(size, &gates.malloc_limit)))
		return fast_pop(size_to_class(size), block);
	if (unlikely(!below_gate(size, &gates.sampling_limit)) ||
	    unlikely(asked >= sampler_countdown) || !fast_pop(size_to_class(size), block))
		return false;
	sampler_pass(asked);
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

/* 0 unless the fast path may free it. What passes the gate is the offset of the block's page. */
static __always_inline size_t gated_class(void *block)
{
	size_t offset = (uintptr_t)block;

	if (unlikely(!mask_by_gate(&offset, &gates.free_mask)))
		return 0;
	return chunk_of(block)->class_of[offset >> PAGE_SHIFT];
}

/* False leaves the block to the general path. */
static __always_inline bool fast_push(void *block)
{
	size_t class = gated_class(block);

	if (unlikely(!class) || unlikely(has_free_key(block)))
		return false;
	set_free_key(block);
	__builtin_prefetch((char *)block + PREFETCH_DISTANCE);
	if (unlikely(!rseq_push(class, block)))
		general_free_on_miss(block, class);
	return true;
}

static __always_inline void fast_free(void *block)
{
	if (!fast_push(block))
		general_free(block);
}

/* The page map is as cheap as the size, and cannot be wrong. */
static __always_inline void fast_free_sized(void *block, size_t size, size_t alignment)
{
	if (!fast_push(block))
		general_free_sized(block, size, alignment);
}

#endif
