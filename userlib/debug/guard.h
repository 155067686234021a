/* SPDX-License-Identifier: MIT */
/* Blocks that lie against an inaccessible page, and become inaccessible when they are freed. */
#ifndef DEBUG_GUARD_H
#define DEBUG_GUARD_H

#include "debug/guard_counts.h"
#include "debug/guard_layout.h"

extern __hidden struct guard_pool guard_pool;
extern __hidden struct guard_counts guard_counts[NR_GUARD_COUNTS];

/* Safe on any address. */
static inline bool guard_owns(const void *address)
{
	uintptr_t start = (uintptr_t)load_acquire(guard_pool.start);

	return unlikely(start) && (uintptr_t)address - start < GUARD_POOL_BYTES;
}

/* Exactly @size bytes, at least one, all zero; or NULL if the pool has no room for them. */
void *guard_alloc(size_t size, size_t alignment);

/* For an address in the pool. Both report and abort unless it is a live block. */
size_t guard_size(const void *block);
void guard_free(void *block);

/*
 * Guards no more blocks, ever. For a report, during which other threads could go round the pool:
 * its record must keep its stacks, and its fault must come again. Safe in a signal handler.
 */
void guard_halt(void);

/* The record of the block whose pages hold @address, or NULL. Safe in a signal handler. */
struct guard_record *guard_record_at(const void *address);
/* Whether @address is on the pages of that block which the program may use. */
bool guard_is_open(const struct guard_record *record, const char *address);

#endif
