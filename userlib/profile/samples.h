/* SPDX-License-Identifier: MIT */
/* The record of sampled blocks and of the stacks that allocated them. */
#ifndef PROFILE_SAMPLES_H
#define PROFILE_SAMPLES_H

#include "profile/table.h"

extern __hidden struct profile_table profile_table;

#define for_each_sampled_stack(stack) \
	for ((stack) = load_acquire(profile_table.newest); (stack); (stack) = (stack)->older)

/* A small record: zeroed, never freed, and taken without a lock. NULL if there is no memory. */
void *bump_alloc(size_t size);

/* The lasting record of a stack, for check:on too. NULL once stacks have taken all their memory. */
struct profile_stack *samples_intern_stack(const u64 *frames, size_t depth);

/* Zeroes every count. Blocks sampled before no longer count when freed. */
void samples_start_session(void);

/* Counts @block under its stack. Out of memory, drops the sample. */
void samples_add(const void *block, struct profile_counts allocated, struct profile_counts live,
		 const u64 *frames, size_t depth);

/* Must come before @block can be handed out again. Returns the bytes that it counted for, if any. */
size_t samples_remove(const void *block);

#endif
