/* SPDX-License-Identifier: MIT */
/*
 * A chunk is an aligned range of addresses: a header, then pages that are cut into runs. Only a
 * prefix is mapped, which grows in steps. All that is known about a block is in the header, so
 * writing to a freed block cannot redirect the allocator.
 */
#ifndef ARENA_CHUNK_H
#define ARENA_CHUNK_H

#include "arena/size_class.h"
#include "base/list.h"
#include "base/rcu.h"

#define CHUNK_BYTES (32 * MiB)
#define CHUNK_PAGES (CHUNK_BYTES >> PAGE_SHIFT)
/* The unit of growth: one transparent huge page. */
#define STEP_BYTES (2 * MiB)
#define STEP_PAGES (STEP_BYTES >> PAGE_SHIFT)
/* A multiple of every kernel page size. */
#define HEADER_BYTES round_up(sizeof(struct chunk), 64 * KiB)
#define HEADER_PAGES (HEADER_BYTES >> PAGE_SHIFT)
#define LARGE_MAX (CHUNK_BYTES - STEP_BYTES)

#define RUN_INLINE_BITS 256

enum run_kind {
	RUN_UNUSED, /* the descriptor describes nothing */
	RUN_FREE,
	RUN_PURGING, /* free, but on no list while the kernel takes its pages */
	RUN_SMALL,
	RUN_LARGE,
};

/* The first five fields belong to the page heap's lock; in a small run, the rest to the bin's. */
struct run {
	u16 page; /* the first */
	u16 pages;
	u16 annex; /* the descriptor that serves as the bitmap, if that does not fit here */
	u8 kind;
	u8 class;
	u16 free_blocks;
	union {
		u8 shelf; /* small */
		bool in_cache; /* large */
	};
	bool sampled;
	u32 epoch; /* of the bin, when it last listed this run */
	struct list_node link;
	union {
		u64 bitmap[RUN_INLINE_BITS / 64]; /* small: a set bit is a free block */
		struct { /* free */
			struct list_node by_age;
			u32 resident; /* dirty and lazy pages */
		};
		u16 next_unused;
	};
};

_Static_assert(sizeof(struct run) == CACHE_LINE, "an annex holds the 512 bits of class 1");

/* Flags, so that a mask can select several. An "old" page has seen one tick of its clock. */
enum page_state {
	PAGE_CLEAN = 0, /* not resident, and reads as zero */
	PAGE_USED = 1 << 0,
	PAGE_DIRTY = 1 << 1,
	PAGE_LAZY = 1 << 2, /* given up with MADV_FREE */
	PAGE_DIRTY_OLD = 1 << 3,
	PAGE_LAZY_OLD = 1 << 4,
	PAGE_STUCK = 1 << 5, /* the kernel would not take it */
};

#define PAGE_ANY_DIRTY (PAGE_DIRTY | PAGE_DIRTY_OLD)
#define PAGE_ANY_LAZY (PAGE_LAZY | PAGE_LAZY_OLD)
#define PAGE_RESIDENT (PAGE_ANY_DIRTY | PAGE_ANY_LAZY)

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off read-only lines */
struct chunk {
	/* For the pages of small runs whose blocks may be cached; else 0. free() reads only this. */
	u8 class_of[CHUNK_PAGES];
	/* For every page of a small run, and the first and last page of other runs. */
	u16 run_of[CHUNK_PAGES];
	u8 state[CHUNK_PAGES];

	struct arena *arena;
	struct source *source;
	u32 epoch; /* of the page heap that made it */
	struct rcu_retiree retiree;

	u16 mapped_pages __cacheline_aligned;
	u16 huge_steps; /* a bit for each step that asked for a huge page */
	u16 unsplit_steps; /* and for each that may still have one */
	u16 runs_touched; /* descriptors are handed out from the start, to keep few resident */
	u16 first_unused;
	/* Entry 0 stays unused. A page needs at most a descriptor and an annex. */
	struct run runs[2 * CHUNK_PAGES] __cacheline_aligned;
};

/* Of all chunks, headers included. */
extern __hidden size_t chunk_mapped_bytes;

/* Maps and publishes a chunk with at least @pages after the header, none of them in a run yet. */
struct chunk *chunk_create(struct arena *arena, size_t pages);
/* Maps at least @pages more and returns how many, or 0. The caller adds them to mapped_pages. */
size_t chunk_extend(struct chunk *chunk, size_t pages);
/* Unpublishes a chunk now, and unmaps it when no reader is left. */
void chunk_retire(struct chunk *chunk);

struct run *chunk_get_descriptor(struct chunk *chunk);
void chunk_put_descriptor(struct run *run);

/* Finds the first pages from *@page up to @end whose state is in @mask. Returns how many. */
size_t chunk_find_span(const struct chunk *chunk, size_t *page, size_t end, unsigned int mask);

/* Of a block or of a descriptor. */
static inline struct chunk *chunk_of(const void *address)
{
	return (struct chunk *)round_down((uintptr_t)address, CHUNK_BYTES);
}

/* True for NULL and for huge blocks, which have no chunk. */
static inline bool chunk_aligned(const void *address)
{
	return !((uintptr_t)address & (CHUNK_BYTES - 1));
}

static inline size_t page_of(const void *address)
{
	return ((uintptr_t)address & (CHUNK_BYTES - 1)) >> PAGE_SHIFT;
}

static inline char *page_address(const struct chunk *chunk, size_t page)
{
	return (char *)chunk + (page << PAGE_SHIFT);
}

static inline struct run *run_at(struct chunk *chunk, size_t page)
{
	return &chunk->runs[chunk->run_of[page]];
}

static inline struct run *run_of(const void *block)
{
	return run_at(chunk_of(block), page_of(block));
}

static inline char *run_address(const struct run *run)
{
	return page_address(chunk_of(run), run->page);
}

static inline size_t run_bytes(const struct run *run)
{
	return (size_t)run->pages << PAGE_SHIFT;
}

static inline size_t run_end(const struct run *run)
{
	return run->page + run->pages;
}

static inline u64 *run_bitmap(struct run *run)
{
	return run->annex ? (u64 *)&chunk_of(run)->runs[run->annex] : run->bitmap;
}

#endif
