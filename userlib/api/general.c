// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "api/general.h"
#include "api/init.h"
#include "arena/arena.h"
#include "arena/block.h"
#include "arena/poison.h"
#include "cache/medium.h"
#include "control/company.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "profile/hooks.h"
#include "profile/sampler.h"
#include "profile/samples.h"

void *out_of_memory(size_t size)
{
	ensure_initialized();
	if (option(xmalloc))
		report_fatal("out of memory allocating %zu bytes", size);
	errno = ENOMEM;
	return NULL;
}

/* With "check" nothing is cached, so that a bin knows of every block whether it is free. */
static void *alloc_small(struct arena *arena, unsigned int class)
{
	void *block;

	if (likely(!arena && !option(check)))
		return cache_alloc(class);
	if (!bin_alloc(arena ?: arena_choose(), class, &block, 1))
		return NULL;
	if (option(check))
		poison_check(block, class_size(class));
	return block;
}

static __always_inline void *try_alloc(const struct request *request, bool zero)
{
	unsigned int class = block_class(request->size, request->alignment);
	void *block;

	if (!class) {
		/* The page heap knows which pages need no zeroing. */
		if (is_medium_size(request->size) && request->alignment <= PAGE_BYTES && !zero &&
		    !request->arena)
			return medium_alloc(request->size);
		process_note_thread();
		return block_alloc_big(request->arena ?: arena_choose(), request->size,
				       request->alignment, zero);
	}
	block = alloc_small(request->arena, class);
	return block && zero ? memset(block, 0, class_size(class)) : block;
}

/* Under an address-space limit, what is cached or free may be all that stands in the way. */
static __cold __noinline void *retry_alloc(const struct request *request, bool zero)
{
	housekeeping_trim();
	return try_alloc(request, zero);
}

static void record_sample(void *block, size_t size, size_t weight)
{
	if (!chunk_aligned(block))
		run_of(block)->sampled = true;
	sampler_record(block, size, weight);
}

/* Returns the weight that the block had. */
static size_t forget_sample(const void *block, const struct block_info *info)
{
	return unlikely(info->sampled || chunk_aligned(block)) ? samples_remove(block) : 0;
}

/* Only the gain is weighed: a buffer that grows in many steps would look like a flood. */
static void record_resize(void *block, size_t old_size, size_t weight)
{
	size_t size = block_find(block).size;

	if (size < old_size)
		weight = (double)weight * size / old_size;
	else
		weight += sampler_weigh(size - old_size);
	if (weight)
		record_sample(block, size, weight);
}

/*
 * NULL unless this allocation is to be sampled. Whatever its size, it then gets pages of its own:
 * free() never caches those, and so notices it with no test on its fast path. Blocks of explicit
 * heaps are left out, since they can vanish without a free().
 */
static __noinline void *try_alloc_sampled(const struct request *request, bool zero)
{
	size_t weight = request->arena ? 0 : sampler_weigh(request->size);
	void *block;

	if (!weight)
		return NULL;
	block = block_alloc_big(arena_choose(), request->size, request->alignment, zero);
	if (block)
		record_sample(block, request->size, weight);
	return block;
}

static __always_inline void *alloc_or_null(const struct request *request)
{
	bool zero = request->zero || option(zero);
	void *block;

	if (unlikely(request->size > MAX_SIZE || request->alignment > MAX_SIZE))
		return NULL;
	mailbox_poll();
	block = unlikely(sampler_active()) ? try_alloc_sampled(request, zero) : NULL;
	block = block ?: try_alloc(request, zero) ?: retry_alloc(request, zero);
	if (unlikely(option(junk)) && block && !zero)
		memset(block, POISON_NEW, block_rounded_size(request->size, request->alignment));
	limit_poll(block, request->size);
	company_poll();
	housekeeping_poll();
	if (unlikely(hooks_active()))
		hooks_allocated(block, request->size);
	return block;
}

void *general_alloc(const struct request *request)
{
	ensure_initialized();
	return alloc_or_null(request) ?: out_of_memory(request->size);
}

void *general_malloc(size_t size)
{
	ensure_initialized();
	if (unlikely(!size && option(sysv)))
		return NULL;
	return alloc_or_null(&(struct request){ .size = size }) ?: out_of_memory(size);
}

static struct block_info find_block(const void *block)
{
	ensure_initialized();
	if (unlikely(option(check)))
		block_check(block);
	return block_find(block);
}

static __noinline void free_by_lookup(void *block)
{
	struct block_info info = find_block(block);

	forget_sample(block, &info);
	if (!chunk_aligned(block))
		poison_freed(block, info.size);
	if (is_medium_size(info.size) && info.arena->cached && !info.sampled &&
	    !chunk_aligned(block))
		medium_free(block);
	else
		block_free(block, &info);
}

void general_free(void *block)
{
	unsigned int class = 0;

	if (!block)
		return;
	ensure_initialized();
	if (unlikely(hooks_active()))
		hooks_freeing(block);
	if (likely(!option(check) && !chunk_aligned(block)))
		class = chunk_of(block)->class_of[page_of(block)];
	if (class) {
		poison_freed(block, class_size(class));
		cache_free(class, block);
	} else {
		free_by_lookup(block);
	}
	housekeeping_poll();
}

size_t general_usable_size(const void *block)
{
	return block ? find_block(block).size : 0;
}

/* Fills what a block has gained. New pages of a huge block are zero already. */
static void fill_gain(char *block, size_t old_size, bool zero)
{
	size_t size;

	zero |= option(zero);
	if (zero ? chunk_aligned(block) : !option(junk))
		return;
	size = block_find(block).size;
	if (size > old_size)
		memset(block + old_size, zero ? 0 : POISON_NEW, size - old_size);
}

/* Without copying, or not at all. */
static void *resize_big(void *block, const struct block_info *old, size_t size, bool zero,
			bool may_move)
{
	size_t weight;

	if (old->class || size > MAX_SIZE)
		return NULL;
	/* Before the address can pass to another block. If no resizing follows, a sample is lost. */
	weight = forget_sample(block, old);
	block = block_resize(block, size, may_move);
	if (!block)
		return NULL;
	fill_gain(block, old->size, zero);
	if (unlikely(sampler_active()) && old->arena->cached)
		record_resize(block, old->size, weight);
	limit_poll(block, size - min_size(size, old->size));
	return block;
}

size_t general_resize(void *block, size_t size, bool zero)
{
	struct block_info old = find_block(block);

	hooks_freeing(block);
	size = resize_big(block, &old, size ?: 1, zero, false) ? block_find(block).size : old.size;
	hooks_allocated(block, size);
	return size;
}

/* A block that has to move to grow gets an eighth more, which keeps growth by small steps linear. */
static size_t with_headroom(size_t size, size_t old_size)
{
	return size > old_size && size > SMALL_MAX ? max_size(size, old_size + old_size / 8) : size;
}

static bool still_fits(const struct block_info *old, size_t size)
{
	if (old->class)
		return small_block_serves(old->size, size);
	return size <= old->size && size >= old->size - old->size / 8;
}

/* With these options the usable size must follow the size asked for. */
static bool needs_exact_size(const struct request *request)
{
	return option(check) || option(junk) || option(zero) || request->zero;
}

static void *realloc_without_copy(void *block, const struct block_info *old,
				  const struct request *request)
{
	size_t size = request->size;

	if (request->alignment && (uintptr_t)block & (request->alignment - 1))
		return NULL;
	if (request->arena && request->arena != old->arena)
		return NULL;
	if (needs_exact_size(request) ?
		    size <= MAX_SIZE && block_rounded_size(size, request->alignment) == old->size :
		    still_fits(old, size))
		return block;
	/* Each huge block is a mapping, and the kernel limits their number. */
	if (size <= (chunk_aligned(block) ? LARGE_MAX / 2 : SMALL_MAX))
		return NULL;
	return resize_big(block, old, size, request->zero, request->alignment <= CHUNK_BYTES);
}

static void *reallocate(void *block, const struct request *request)
{
	struct block_info old = find_block(block);
	struct request moved = *request;
	void *result = realloc_without_copy(block, &old, request);

	if (result)
		return result;
	if (!moved.arena && !old.arena->cached)
		moved.arena = old.arena;
	if (!needs_exact_size(request))
		moved.size = with_headroom(request->size, old.size);
	result = alloc_or_null(&moved);
	if (!result && moved.size != request->size) {
		moved.size = request->size;
		result = alloc_or_null(&moved);
	}
	if (!result)
		return request->size <= old.size && !request->alignment && !request->arena ?
			       block :
			       out_of_memory(request->size);
	memcpy(result, block, min_size(old.size, request->size));
	general_free(block);
	return result;
}

/* Hooks hear of the free first: afterwards, another thread may already have the address. */
void *general_realloc(void *block, const struct request *request)
{
	void *result;

	if (likely(!hooks_active()))
		return reallocate(block, request);
	hooks_freeing(block);
	hooks_pause();
	result = reallocate(block, request);
	hooks_resume();
	hooks_allocated(result ?: block, result ? request->size : block_find(block).size);
	return result;
}

static void check_size(const void *block, size_t size, size_t alignment)
{
	struct block_info info = find_block(block);

	if (size > info.size || (!info.sampled && block_rounded_size(size, alignment) != info.size))
		report_fatal("wrong size %zu for %p, a block of %zu bytes", size, block, info.size);
}

void general_free_sized(void *block, size_t size, size_t alignment)
{
	if (unlikely(option(check)) && block)
		check_size(block, size, alignment);
	general_free(block);
}
