// SPDX-License-Identifier: MIT
/* Resizing: in place, by remapping, or by a copy. */
#include "api/watched.h"
#include "arena/arena.h"
#include "control/limit.h"
#include "pages/poison.h"
#include "pages/zeroing.h"

/* A block that has to move to grow gets this share more, which keeps growth by small steps linear. */
#define HEADROOM_SHARE 8
/* A longer block moves piece by piece, so that the two copies are never resident at once. */
#define MOVE_PIECE (2 * MiB)

/* Samples only the gain, or a buffer that grows in many steps would count in full at each. */
static void record_resize(void *block, size_t old_size, size_t weight)
{
	size_t size = block_find(block).size, gain = 0;

	if (size < old_size)
		weight = (double)weight * size / old_size;
	else
		gain = sampler_weigh(size - old_size);
	if (weight + gain)
		record_sample(block, size, gain, weight);
}

/* Fills what a block has gained. */
static void fill_gain(char *block, size_t old_size, bool zero)
{
	struct block_info info;

	zero |= option(zero);
	if (!zero && !option(junk))
		return;
	info = block_find(block);
	if (zero)
		zero_sparsely(block + old_size, sub_or_zero(info.size, old_size),
			      info.arena->pages.source);
	else
		memset(block + old_size, POISON_NEW, sub_or_zero(info.size, old_size));
}

/* Resizes a large or huge block without copying it, or returns NULL. */
static void *resize_big(void *block, const struct block_info *old, const struct request *request,
			bool may_move)
{
	size_t size = request->size, weight;

	if (old->class || size > MAX_SIZE)
		return NULL;
	/* The sample goes before another block can get the address. A failure below loses it. */
	weight = forget_sample(block, old);
	block = block_resize(block, old, size, request->alignment, may_move);
	if (!block)
		return NULL;
	fill_gain(block, old->size, request->zero);
	if (unlikely(sampler_profiling()) && old->arena->serves_cpus)
		record_resize(block, old->size, weight);
	limit_poll(block, sub_or_zero(size, old->size));
	return block;
}

static bool is_watched(const void *block)
{
	return guard_owns(block) ||
	       (unlikely(option(check)) && general_find(block).arena->serves_cpus);
}

size_t general_resize(void *block, size_t size, bool zero)
{
	const struct request request = { .size = size ?: 1, .zero = zero };
	struct block_info old;

	if (is_watched(block))
		return general_usable_size(block);
	old = general_find(block);
	hooks_freeing(block);
	size = resize_big(block, &old, &request, false) ? block_find(block).size : old.size;
	hooks_allocated(block, size);
	return size;
}

static size_t with_headroom(size_t size, size_t old_size)
{
	return size > old_size && size > SMALL_MAX ?
		       max_size(size, old_size + old_size / HEADROOM_SHARE) :
		       size;
}

static bool still_fits(const struct block_info *old, size_t size)
{
	if (old->class)
		return small_block_serves(old->size, size);
	return size <= old->size && size >= old->size - old->size / HEADROOM_SHARE;
}

/* With these options the usable size must follow the size asked for. */
static bool needs_exact_size(const struct request *request)
{
	return option(check) || option(junk) || option(zero) || request->zero || request->exact;
}

static void *realloc_without_copy(void *block, const struct block_info *old,
				  const struct request *request)
{
	bool may_move = request->alignment <= CHUNK_BYTES;
	struct request roomy = *request;
	size_t size = request->size;
	void *resized;

	if (request->alignment && (uintptr_t)block & (request->alignment - 1))
		return NULL;
	if (request->arena && request->arena != old->arena)
		return NULL;
	if (needs_exact_size(request) ?
		    size <= MAX_SIZE && block_rounded_size(size, request->alignment) == old->size :
		    still_fits(old, size))
		return block;
	if (size <= SMALL_MAX || (is_huge(block) && size < old->size && !block_stays_huge(size)))
		return NULL;
	/* Growing a mapping is a system call, so it gets headroom. A profile would count that as live. */
	if (is_huge(block) && !needs_exact_size(request) && !sampler_profiling())
		roomy.size = with_headroom(size, old->size);
	resized = resize_big(block, old, &roomy, may_move);
	return resized || roomy.size == size ? resized : resize_big(block, old, request, may_move);
}

/* Copies from the back, so that the old block can shrink as it goes. */
static void move_contents(char *to, char *from, const struct block_info *old, size_t size)
{
	while (size >= 2 * MOVE_PIECE && !old->class) {
		size -= MOVE_PIECE;
		copy_sparsely(to + size, from + size, MOVE_PIECE);
		block_resize(from, old, size, 0, false);
	}
	memcpy(to, from, size);
}

/* Resizes a block and moves its red zone, or returns NULL. Copying would make growth quadratic. */
static void *resize_checked(char *block, size_t old_size, const struct request *request)
{
	struct block_info old = general_find(block);
	size_t size = watched_size_for(request);
	struct request padded = *request;
	char *resized;

	ledger_close(block, old.size);
	memset(block + old_size, request->zero || option(zero) ? 0 : POISON_NEW,
	       old.size - old_size);
	padded.size = size + RED_ZONE_BYTES;
	resized = realloc_without_copy(block, &old, &padded);
	if (resized)
		ledger_open(resized, size, block_find(resized).size);
	else
		ledger_reopen(block, old.size);
	return resized;
}

/* These two return NULL if there is no memory for another block. */
static __noinline void *reallocate_watched(void *block, struct request request)
{
	size_t old_size = general_usable_size(block);
	void *result = NULL;

	if (!guard_owns(block) && request.size <= MAX_SIZE)
		result = resize_checked(block, old_size, &request);
	if (result)
		return result;
	request.growing = request.size > old_size;
	result = general_try_alloc(&request);
	if (result) {
		memcpy(result, block, min_size(old_size, request.size));
		general_free(block);
	}
	return result;
}

static void *reallocate_plain(void *block, const struct request *request)
{
	struct block_info old = general_find(block);
	struct request moved = *request;
	void *result = realloc_without_copy(block, &old, request);

	if (result)
		return result;
	if (!moved.arena && !old.arena->serves_cpus)
		moved.arena = old.arena;
	moved.growing = request->size > old.size;
	if (!needs_exact_size(request))
		moved.size = with_headroom(request->size, old.size);
	result = general_try_alloc(&moved);
	if (!result && moved.size != request->size) {
		moved.size = request->size;
		result = general_try_alloc(&moved);
	}
	if (result) {
		move_contents(result, block, &old, min_size(old.size, request->size));
		general_free(block);
	} else if (moved.growing && general_trim_for(request->size - old.size)) {
		/* There may be room for the gain, although there is none for a copy. */
		result = realloc_without_copy(block, &old, request);
	}
	return result;
}

static void *reallocate(void *block, const struct request *request)
{
	void *result = is_watched(block) ? reallocate_watched(block, *request) :
					   reallocate_plain(block, request);

	if (result)
		return result;
	/* Shrinking does not fail: the block stays as it is. */
	if (request->size <= general_usable_size(block) && !request->alignment && !request->arena)
		return block;
	return out_of_memory(request->size);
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
	hooks_allocated(result ?: block, result ? request->size : general_usable_size(block));
	return result;
}
