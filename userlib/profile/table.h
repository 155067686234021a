/* SPDX-License-Identifier: MIT */
/*
 * The heap profile as the pcmalloc command reads it from a running process, by the description
 * in stats/layout.h.
 *
 * Stacks form a list that only grows, at its head, and only their counts ever change. A reader
 * therefore needs no lock.
 */
#ifndef PROFILE_TABLE_H
#define PROFILE_TABLE_H

#include "base/compiler.h"

#define PROFILE_DEPTH_MAX 128
#define PROFILE_BUCKET_BITS 14
/* Once stacks take this much memory, samples from new ones are counted under an empty stack. */
#define PROFILE_STACKS_BYTES_MAX (64 * MiB)

/* Estimates for the whole heap: samples are already multiplied by their weights. */
struct profile_counts {
	int64_t objects;
	int64_t bytes;
};

struct profile_stack {
	struct profile_stack *older;
	struct profile_stack *same_bucket;
	struct profile_counts allocated;
	struct profile_counts live; /* below zero if a free raced with the start of a session */
	u64 depth;
	u64 frames[]; /* return addresses, innermost first */
};

/* A block that was sampled. */
struct profile_block {
	struct profile_block *same_bucket;
	const void *block; /* NULL if vacant; the rest belongs to the block's owner */
	struct profile_stack *stack;
	struct profile_counts weight;
	u64 session;
};

struct profile_buckets {
	struct profile_stack *stacks[1 << PROFILE_BUCKET_BITS];
	struct profile_block *samples[1 << PROFILE_BUCKET_BITS];
};

struct profile_table {
	struct profile_stack *newest;
	u64 session; /* how often sampling was switched on; each time, counts restart at zero */
	int64_t live_bytes;
	bool restart; /* the command sets it to start a session even if sampling never stopped */
	/*
	 * The process samples while some "pcmalloc profile" keeps changing this, and 0 means none does.
	 * An option would stay on if the command were killed, and in a child of fork.
	 */
	u64 heartbeat;
	struct profile_buckets *buckets; /* NULL until the first stack is recorded */
};

static inline size_t profile_stack_size(size_t depth)
{
	return sizeof(struct profile_stack) + depth * sizeof(u64);
}

/* Counts that may be changing, made fit for pprof, which refuses bytes in no objects. */
static inline struct profile_counts profile_counts_read(const struct profile_counts *counts)
{
	int64_t objects = READ_ONCE(counts->objects), bytes = READ_ONCE(counts->bytes);

	if (bytes <= 0)
		return (struct profile_counts){ 0, 0 };
	return (struct profile_counts){ objects > 0 ? objects : 1, bytes };
}

static inline void profile_counts_add(struct profile_counts *sum, struct profile_counts counts)
{
	sum->objects = (int64_t)((u64)sum->objects + counts.objects);
	sum->bytes = (int64_t)((u64)sum->bytes + counts.bytes);
}

#endif
