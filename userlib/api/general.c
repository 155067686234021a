// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "api/fast.h"
#include "api/init.h"
#include "api/watched.h"
#include "arena/placement.h"
#include "base/os.h"
#include "cache/locked.h"
#include "cache/medium.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "control/thread_tracker.h"
#include "pages/zeroing.h"
#include "stats/rounding.h"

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

	if (likely(!arena && !option(check))) {
		block = cache_alloc(class);
		return block ? wipe_free_key(block) : NULL;
	}
	if (!bin_alloc(arena ?: arena_choose(), class, 0, &block, 1))
		return NULL;
	if (option(check))
		poison_check(block, class_size(class));
	return block;
}

static void *alloc_big(const struct request *request, bool zero)
{
	process_note_thread();
	return block_alloc_big(request->arena ?: arena_choose(), request->size, request->alignment,
			       (zero ? BIG_ZERO : 0) | (request->growing ? BIG_GROWING : 0));
}

static bool suits_medium_cache(const struct request *request)
{
	return is_medium_size(request->size) && request->alignment <= CACHE_LINE &&
	       !request->arena && !option(check);
}

static __always_inline void *try_alloc(const struct request *request, bool zero)
{
	unsigned int class = block_class(request->size, request->alignment);
	void *block;

	if (class) {
		block = alloc_small(request->arena, class);
		rounding_sample(class, request->size, block);
		return block && zero ? zero_small_block(block, class_size(class)) : block;
	}
	if (!suits_medium_cache(request))
		return alloc_big(request, zero);
	class = medium_class(request->size);
	block = cache_alloc(class);
	if (block && zero)
		zero_small_block(block, class_size(class));
	block = block ? medium_hand_out(block) : alloc_big(request, zero);
	rounding_sample(class, request->size, block);
	return block;
}

/* Whether the kernel would grant @size if the chunks were gone, and what is kept outside them. */
static bool trim_could_help(size_t size)
{
	size_t most_gained = READ_ONCE(chunk_mapped_bytes) + housekeeping_trimmable_bytes();
	size_t missing = round_down(sub_or_zero(size, most_gained), os_page_size);
	void *probe = missing ? os_map(missing) : NULL;

	if (probe)
		os_unmap(probe, missing);
	return !missing || probe;
}

/* Under an address-space limit, what is cached or free may be all that stands in the way. */
bool general_trim_for(size_t size)
{
	if (!trim_could_help(size))
		return false;
	housekeeping_trim_in_call();
	return true;
}

static __cold __noinline void *retry_alloc(const struct request *request, bool zero)
{
	if (!general_trim_for(max_size(request->size, request->alignment)))
		return NULL;
	return try_alloc(request, zero);
}

static __always_inline void *with_junk(void *block, size_t size, bool zero)
{
	return block && !zero ? memset(block, POISON_NEW, size) : block;
}

/*
 * Whatever its size, a block that is @sampled for the profile gets pages of its own: free() never
 * caches those, and so notices it with no test on its fast path.
 */
static __always_inline void *alloc_unguarded(const struct request *request, bool zero, bool sampled)
{
	void *block = sampled ? alloc_big(request, zero) : NULL;

	block = block ?: try_alloc(request, zero) ?: retry_alloc(request, zero);
	if (likely(!option(junk)))
		return block;
	return with_junk(block, block_rounded_size(request->size, request->alignment), zero);
}

static void *alloc_checked(const struct request *request, bool zero, bool sampled)
{
	struct request padded = *request;
	void *block;

	padded.size = watched_size_for(request) + RED_ZONE_BYTES;
	block = alloc_unguarded(&padded, zero, sampled);
	if (block)
		ledger_open(block, watched_size_for(request), block_find(block).size);
	return block;
}

/* Blocks of explicit heaps are left out of the profile too. */
static __noinline void *alloc_watched(const struct request *request, bool zero)
{
	size_t weight = sampler_profiling() && !request->arena ? sampler_weigh(request->size) : 0;
	void *block = NULL;

	if (may_be_guarded(request) && guard_pace_picks(request->size))
		block = guard_alloc(watched_size_for(request), request->alignment);
	if (block && option(junk))
		with_junk(block, watched_size_for(request), zero);
	if (!block)
		block = wants_red_zone(request) ? alloc_checked(request, zero, weight) :
						  alloc_unguarded(request, zero, weight);
	if (block && weight)
		record_sample(block, request->size, weight, 0);
	return block;
}

static __always_inline void *alloc_or_null(const struct request *request)
{
	bool zero = request->zero || option(zero);
	void *block;

	if (unlikely(request->size > MAX_SIZE || request->alignment > MAX_SIZE))
		return NULL;
	mailbox_poll();
	block = unlikely(sampler_active() || option(check)) ? alloc_watched(request, zero) :
							      alloc_unguarded(request, zero, false);
	limit_poll(block, request->size);
	tracker_poll();
	housekeeping_poll();
	if (unlikely(hooks_active()))
		hooks_allocated(block, request->size);
	return block;
}

void *general_try_alloc(const struct request *request)
{
	return alloc_or_null(request);
}

/* While sampling, the first gate is closed. */
static __always_inline bool medium_pop(size_t size, void **block)
{
	bool sampling = unlikely(!READ_ONCE(gates.malloc_limit));

	if (sampling && (!READ_ONCE(gates.sampling_limit) || size > sampler_countdown))
		return false;
	if (!rseq_pop(medium_class(size), block))
		return false;
	if (sampling)
		sampler_pass(size);
	medium_hand_out(*block);
	return true;
}

/* Ahead of the general path: medium blocks, and the fallback's small ones. */
static __always_inline bool second_fast_alloc(size_t size, void **block)
{
	if (likely(is_medium_size(size)))
		return medium_pop(size, block);
	return size < READ_ONCE(gates.fallback_limit) && !READ_ONCE(mailbox.doorbell) &&
	       fallback_pop(size_to_class(size), block) && wipe_free_key(*block);
}

void *general_alloc(const struct request *request)
{
	void *block;

	if (!request->alignment && !request->arena &&
	    (!request->zero || request->size <= SMALL_MAX) &&
	    second_fast_alloc(request->size, &block))
		return request->zero ? zero_small_block(block, class_size(fast_class(block))) :
				       block;
	ensure_initialized();
	return general_try_alloc(request) ?: out_of_memory(request->size);
}

static __noinline void *slow_malloc(size_t size)
{
	ensure_initialized();
	if (unlikely(!size && option(sysv)))
		return NULL;
	return alloc_or_null(&(struct request){ .size = size }) ?: out_of_memory(size);
}

void *general_malloc(size_t size)
{
	void *block;

	return second_fast_alloc(size, &block) ? block : slow_malloc(size);
}

struct block_info general_find(const void *block)
{
	ensure_initialized();
	if (unlikely(option(check)))
		block_check(block);
	return block_find(block);
}

static __noinline void free_by_lookup(void *block)
{
	struct block_info info = general_find(block);
	unsigned int class;

	if (unlikely(option(check)))
		ledger_close(block, info.size);
	forget_sample(block, &info);
	if (!is_huge(block))
		poison_freed(block, info.size);
	class = is_huge(block) ? 0 : medium_take_back(block);
	if (class)
		cache_free(class, block);
	else
		block_free(block, &info);
}

static __noinline void slow_free(void *block)
{
	unsigned int class = 0;

	if (!block)
		return;
	ensure_initialized();
	if (unlikely(hooks_active()))
		hooks_freeing(block);
	if (likely(!option(check) && !is_huge(block)))
		class = chunk_of(block)->class_of[page_of(block)];
	if (class) {
		if (unlikely(has_free_key(block)))
			check_double_free(class, block);
		poison_freed(block, class_size(class));
		set_free_key(block);
		cache_free(class, block);
	} else if (guard_owns(block)) {
		samples_remove(block);
		guard_free(block);
	} else {
		free_by_lookup(block);
	}
	housekeeping_poll();
}

__noinline void general_free_on_miss(void *block, size_t class)
{
	cache_free(class, block);
	housekeeping_poll();
}

static __noinline void free_in_fallback(void *block)
{
	size_t class = (uintptr_t)block & READ_ONCE(gates.fallback_mask) ? fast_class(block) : 0;

	if (!class || has_free_key(block)) {
		slow_free(block);
		return;
	}
	set_free_key(block);
	if (!fallback_push(class, block))
		general_free_on_miss(block, class);
}

/* With the gate open, nothing stands between a medium block and its stack. */
void general_free(void *block)
{
	unsigned int class = passes_free_gate(block) ? medium_take_back(block) : 0;

	if (unlikely(!class))
		free_in_fallback(block);
	else if (unlikely(!rseq_push(class, block)))
		general_free_on_miss(block, class);
}

size_t general_usable_size(const void *block)
{
	size_t size;

	if (guard_owns(block))
		return guard_size(block);
	size = block ? general_find(block).size : 0;
	return unlikely(option(check)) && block ? ledger_size(block, size) : size;
}

static void check_size(const void *block, size_t size, size_t alignment)
{
	size_t usable = general_usable_size(block);

	if (size > usable ||
	    block_rounded_size(size, alignment) != block_rounded_size(usable, alignment))
		report_fatal("wrong size %zu for %p, a block of %zu bytes", size, block, usable);
}

void general_free_sized(void *block, size_t size, size_t alignment)
{
	if (unlikely(option(check)) && block)
		check_size(block, size, alignment);
	general_free(block);
}
