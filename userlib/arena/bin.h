/* SPDX-License-Identifier: MIT */
/* A bin cuts runs into blocks of one class, and deals in batches of them. */
#ifndef ARENA_BIN_H
#define ARENA_BIN_H

#include "arena/chunk.h"
#include "base/lock.h"

#define BATCH_MAX 128
#define NR_PARCELS 64

/* Allocation drains the shelves in this order, which gives sparse runs time to empty. */
enum shelf {
	SHELF_DENSE,
	SHELF_SPARSE, /* more than half free */
	SHELF_HOLLOW, /* the same, and its free pages have been given back */
	NR_SHELVES,
	SHELF_NONE = NR_SHELVES, /* the run is full */
	SHELF_AWAY, /* the kernel is taking its free pages */
};

/* Counts may be read without the lock. */
struct bin {
	struct lock lock;
	u32 epoch; /* runs of another epoch were dropped from the shelves after a fork */
	u32 runs;
	u64 parcels; /* a bit for each of the arena's parcels that waits for the lock's holder */
	size_t blocks_out; /* with the program, in a cache or in a parcel */
	size_t hollow_pages;
	struct list shelves[NR_SHELVES];
	u32 sparse_runs; /* on that shelf */
	u32 sparse_at_look, drawn_since_look, to_hollow; /* the same, for hollow.c */
} __cacheline_aligned;

/* A batch that found its bin's lock stalled. */
struct parcel {
	size_t count;
	void *blocks[BATCH_MAX];
};

/* Takes between 1 and @count blocks, ascending within each run; 0 if memory has run out. */
size_t bin_alloc(struct arena *arena, unsigned int class, void **blocks, size_t count);

/*
 * Returns at most BATCH_MAX blocks of one class to the bins that they came from, and clobbers the
 * array. Aborts on a block that is free already, or is none.
 */
void bin_free(unsigned int class, void **blocks, size_t count);
/* For one block that no cache has held. It is never left in a parcel. */
void bin_free_now(unsigned int class, void *block);

/* Aborts unless @block is the start of a block in @run that its bin has handed out. */
void bin_check_live(struct run *run, const void *block);

#endif
