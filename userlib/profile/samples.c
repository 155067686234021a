// SPDX-License-Identifier: MIT
/*
 * Two hash tables, of stacks and of sampled blocks. Entries are pushed onto their chains and never
 * unlinked: a freed block's entry waits for the next block of its bucket. That takes no lock, so
 * a fork, a signal or a preempted thread can never hold up an allocation here.
 */
#include <string.h>

#include "base/meta.h"
#include "profile/samples.h"
#include "profile/unwind.h"
#include "profile/usdt.h"

/* All of a segment counts as metadata, written or not, so it is small. */
#define SEGMENT_SIZE (64 * KiB)
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

#define compare_and_swap(x, expected, value)                                        \
	__atomic_compare_exchange_n(&(x), expected, value, false, __ATOMIC_ACQ_REL, \
				    __ATOMIC_ACQUIRE)

struct segment {
	size_t used;
	char space[SEGMENT_SIZE - sizeof(size_t)];
};

struct profile_table profile_table;

static struct segment *segment;
static size_t stack_bytes;

void *bump_alloc(size_t size)
{
	for (;;) {
		struct segment *current = load_acquire(segment), *fresh;

		if (current) {
			size_t end = __atomic_add_fetch(&current->used, size, __ATOMIC_RELAXED);

			if (end <= sizeof(current->space))
				return current->space + end - size;
		}
		fresh = meta_alloc(sizeof(*fresh));
		if (!fresh)
			return NULL;
		if (!compare_and_swap(segment, &current, fresh))
			meta_free(fresh, sizeof(*fresh));
	}
}

static struct profile_buckets *get_buckets(void)
{
	struct profile_buckets *current = load_acquire(profile_table.buckets), *fresh;

	if (current)
		return current;
	fresh = meta_alloc(sizeof(*fresh));
	if (fresh && !compare_and_swap(profile_table.buckets, &current, fresh))
		meta_free(fresh, sizeof(*fresh));
	return load_acquire(profile_table.buckets);
}

static size_t bucket_of(u64 key)
{
	return (key * GOLDEN_RATIO) >> (64 - PROFILE_BUCKET_BITS);
}

/* Two threads may both add the same stack. Readers sum the twins like any other pair. */
struct profile_stack *samples_intern_stack(const u64 *frames, size_t depth)
{
	struct profile_buckets *tables = get_buckets();
	size_t size = profile_stack_size(depth);
	struct profile_stack **bucket, *stack;

	if (!tables)
		return NULL;
	bucket = &tables->stacks[bucket_of(stack_hash(frames, depth))];
	for (stack = load_acquire(*bucket); stack; stack = stack->same_bucket)
		if (stack->depth == depth && !memcmp(stack->frames, frames, depth * sizeof(u64)))
			return stack;

	if (depth &&
	    __atomic_add_fetch(&stack_bytes, size, __ATOMIC_RELAXED) > PROFILE_STACKS_BYTES_MAX)
		return NULL;
	stack = bump_alloc(size);
	if (!stack)
		return NULL;
	stack->depth = depth;
	memcpy(stack->frames, frames, depth * sizeof(u64));
	while (!compare_and_swap(profile_table.newest, &stack->older, stack))
		;
	while (!compare_and_swap(*bucket, &stack->same_bucket, stack))
		;
	return stack;
}

static struct profile_block *claim_sample(const void *block)
{
	struct profile_block **bucket = &get_buckets()->samples[bucket_of((uintptr_t)block)];
	struct profile_block *sample;

	for (sample = load_acquire(*bucket); sample; sample = sample->same_bucket) {
		const void *vacant = NULL;

		if (!READ_ONCE(sample->block) && compare_and_swap(sample->block, &vacant, block))
			return sample;
	}
	sample = bump_alloc(sizeof(*sample));
	if (!sample)
		return NULL;
	sample->block = block;
	while (!compare_and_swap(*bucket, &sample->same_bucket, sample))
		;
	return sample;
}

static void count(struct profile_counts *counts, struct profile_counts weight, int sign)
{
	__atomic_add_fetch(&counts->objects, sign * weight.objects, __ATOMIC_RELAXED);
	__atomic_add_fetch(&counts->bytes, sign * weight.bytes, __ATOMIC_RELAXED);
}

static void count_live(const struct profile_block *sample, int sign)
{
	count(&sample->stack->live, sample->weight, sign);
	__atomic_add_fetch(&profile_table.live_bytes, sign * sample->weight.bytes,
			   __ATOMIC_RELAXED);
}

void samples_start_session(void)
{
	struct profile_stack *stack = load_acquire(profile_table.newest);

	__atomic_add_fetch(&profile_table.session, 1, __ATOMIC_SEQ_CST);
	for (; stack; stack = stack->older) {
		WRITE_ONCE(stack->allocated.objects, 0);
		WRITE_ONCE(stack->allocated.bytes, 0);
		WRITE_ONCE(stack->live.objects, 0);
		WRITE_ONCE(stack->live.bytes, 0);
	}
	WRITE_ONCE(profile_table.live_bytes, 0);
}

void samples_add(const void *block, struct profile_counts allocated, struct profile_counts live,
		 const u64 *frames, size_t depth)
{
	struct profile_stack *stack =
		samples_intern_stack(frames, depth) ?: samples_intern_stack(frames, 0);
	struct profile_block *sample = stack ? claim_sample(block) : NULL;

	if (!sample)
		return;
	sample->stack = stack;
	sample->weight = live;
	sample->session = READ_ONCE(profile_table.session);
	count(&stack->allocated, allocated, 1);
	count_live(sample, 1);
}

size_t samples_remove(const void *block)
{
	struct profile_buckets *tables = load_acquire(profile_table.buckets);
	struct profile_block *sample;
	size_t bytes = 0;

	if (!tables)
		return 0;
	sample = load_acquire(tables->samples[bucket_of((uintptr_t)block)]);
	while (sample && READ_ONCE(sample->block) != block)
		sample = sample->same_bucket;
	if (!sample)
		return 0;
	usdt_sampled_free(block);
	if (sample->session == READ_ONCE(profile_table.session)) {
		bytes = sample->weight.bytes;
		count_live(sample, -1);
	}
	/* Pairs with the swap in claim_sample(). */
	store_release(sample->block, NULL);
	return bytes;
}
