/* SPDX-License-Identifier: MIT */
/* A bin cuts runs into blocks of one class, and deals in batches of them. */
#ifndef ARENA_BIN_H
#define ARENA_BIN_H

#include "arena/size_class.h"
#include "base/backlog.h"
#include "pages/chunk.h"

struct arena;

/*
 * A run belongs to the cache that took blocks from it last. Caches whose ids are NR_OWNERS apart
 * count as one. From 512 bytes on, a block has most of its cache lines to itself, so all is owner 0's.
 */
#define NR_OWNERS 64
#define NR_OWNED_CLASSES (2 + 512 / 16)

/* Each owner has these lists. bin.c says in which order allocation draws on them. */
enum bin_list {
	LIST_TIGHT, /* less than a quarter free */
	LIST_DENSE, /* at most half free, or being drawn on */
	LIST_SPARSE,
	LIST_PURGED, /* sparse, and its free pages have been given back */
	NR_LISTS,
	LIST_NONE = NR_LISTS, /* the run is full */
	LIST_AWAY, /* the kernel is taking its free pages */
};

/* Counts may be read without the lock. */
struct bin {
	struct lock lock;
	u32 repaired; /* runs of an earlier epoch were dropped from the lists */
	u32 runs;
	u64 backlog; /* blocks that were freed while the lock was stalled */
	size_t blocks_out; /* with the program, in a cache or in the backlog */
	size_t discarded_pages;
	u64 owners[NR_LISTS]; /* a bit for each that has runs on that list */
	u32 sparse_runs; /* on the lists of all owners */
	u32 sparse_at_look, drawn_since_look, to_purge; /* the same, for sparse_runs.c */
	struct list lists[NR_LISTS] __cacheline_aligned; /* of owner 0 */
} __cacheline_aligned;

/*
 * Takes between 1 and @count blocks for the cache with the id @owner, ascending within each run; 0
 * if memory has run out.
 */
size_t bin_alloc(struct arena *arena, unsigned int class, unsigned int owner, void **blocks,
		 size_t count);

/*
 * Returns at most BATCH_MAX blocks of one class to the bins that they came from, and clobbers the
 * array. Aborts on a block that is free already, or is none.
 */
void bin_free(unsigned int class, void **blocks, size_t count);
/* For one block that no cache has locked. It is never left in the backlog. */
void bin_free_now(unsigned int class, void *block);

/*
 * In the child of a fork. Using a hole in a dense run would copy a page that is mostly the parent's,
 * so bins pass over those runs until the child frees into them.
 */
void bins_shun_inherited_runs(void);

/* Aborts unless @block is the start of a block in @run that its bin has handed out. */
void bin_check_live(struct run *run, const void *block);

#endif
