/* SPDX-License-Identifier: MIT */
/*
 * A chunk is an aligned range of addresses: a header, then pages that are cut into runs. Only a
 * prefix is mapped, which grows in steps. All that is known about a block is in the header, so
 * writing to a freed block cannot redirect the allocator.
 */
#ifndef PAGES_CHUNK_H
#define PAGES_CHUNK_H

#include "base/list.h"
#include "base/rcu.h"
#include "pages/retention.h"

/* Little of the header is ever written, so it shares its step with no run. */
#define HEADER_BYTES STEP_BYTES
#define HEADER_PAGES (HEADER_BYTES >> PAGE_SHIFT)
/* Leaves room for a colour. */
#define LARGE_MAX (CHUNK_BYTES - HEADER_BYTES - 64 * KiB)

#define RUN_INLINE_BITS 256
/* The offsets into its first page at which a large or huge block may start, in cache lines. */
#define NR_COLOURS (PAGE_BYTES / CACHE_LINE - 1)

enum run_kind {
	RUN_UNUSED, /* the descriptor describes nothing */
	RUN_FREE,
	RUN_LOOSE, /* free but on no list: being cut up or purged, or the rest of a huge page */
	RUN_SMALL,
	RUN_LARGE,
};

/* The first four fields belong to the page heap's lock; in a small run, the rest to the bin's. */
struct run {
	u16 page; /* the first */
	u16 pages;
	u8 kind;
	u8 class;
	union {
		u16 free_blocks; /* small */
		struct { /* large */
			u8 medium_class; /* if the caches take it back; else 0 */
			u8 density; /* enum density_kind */
		};
	};
	union {
		struct { /* small */
			u32 epoch; /* of the bins, when this process last used the run */
			u16 discarded; /* pages between its live blocks that were given back */
			u8 list; /* enum bin_list */
			u8 owner; /* the cache that took blocks from it last */
		};
		struct { /* large */
			u32 size; /* the block's usable bytes */
			u16 colour; /* the block's offset in the first page */
			bool freed; /* but still in a cache, or waiting for the page heap */
			bool sampled;
		};
		struct { /* free */
			u16 kept[NR_STAGES]; /* pages */
		};
	};
	struct list_node link;
	union {
		u64 bitmap[RUN_INLINE_BITS / 64]; /* small: a set bit is a free block */
		struct list_node by_age[NR_STAGES]; /* free */
		u16 next_unused;
	};
};

_Static_assert(sizeof(struct run) == CACHE_LINE, "a descriptor costs one miss");

/* Two bits for each of 64 pages; pages/marks.h reads and writes them. */
struct marks {
	u64 lazy, clean;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off read-only lines */
struct chunk {
	/* For the pages of small runs whose blocks may be cached; else 0. free() reads only this. */
	u8 class_of[CHUNK_PAGES];
	/* For every page of a small run, and the first and last page of other runs. */
	u16 run_of[CHUNK_PAGES];
	struct marks marks[CHUNK_PAGES / 64];

	struct page_heap *heap;
	struct source *source;
	struct rcu_retiree retiree;
	u32 generation; /* of the process that mapped it */

	u16 mapped_pages __cacheline_aligned;
	u16 huge_steps; /* a bit for each step that may be one huge page */
	u16 advised_steps; /* and for each that may be under MADV_HUGEPAGE, ours or the program's */
	u16 runs_touched; /* descriptors are handed out from the start, to keep few resident */
	u16 first_unused;
	/* Entry 0 stays unused. */
	struct run runs[CHUNK_PAGES] __cacheline_aligned;
	/* By page, for the one class that has more blocks in a run than a descriptor has bits. */
	u64 long_bitmaps[CHUNK_PAGES][PAGE_BYTES / SMALL_MIN / 64];
};

_Static_assert(sizeof(struct chunk) <= HEADER_BYTES, "runs start after the header");

/* Of all chunks, headers included. */
extern __hidden size_t chunk_mapped_bytes;

/* Maps and publishes a chunk with at least @pages after the header, none of them in a run yet. */
struct chunk *chunk_create(struct page_heap *heap, size_t pages);
/* The same in @size bytes that are mapped already, and may have been written. NULL leaves them. */
struct chunk *chunk_create_at(struct page_heap *heap, void *start, size_t size);
/* Maps at least @pages more and returns how many, or 0. The caller adds them to mapped_pages. */
size_t chunk_extend(struct chunk *chunk, size_t pages);
/* Unpublishes a chunk now, and unmaps it when no reader is left. */
void chunk_retire(struct chunk *chunk);

struct run *chunk_get_descriptor(struct chunk *chunk);
void chunk_put_descriptor(struct run *run);

/* Of a block or of a descriptor. */
static inline struct chunk *chunk_of(const void *address)
{
	return (struct chunk *)round_down((uintptr_t)address, CHUNK_BYTES);
}

static inline size_t page_of(const void *address)
{
	return ((uintptr_t)address & (CHUNK_BYTES - 1)) >> PAGE_SHIFT;
}

/* Only a huge block starts where a chunk would have its header. True for NULL too. */
static inline bool is_huge(const void *block)
{
	return !page_of(block);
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
	return run->class == SMALLEST_CLASS ? chunk_of(run)->long_bitmaps[run->page] : run->bitmap;
}

static inline bool run_is_resident(const struct run *free_run)
{
	return free_run->kept[STAGE_DIRTY] | free_run->kept[STAGE_LAZY];
}

static inline char *large_block(const struct run *run)
{
	return run_address(run) + run->colour;
}

/* The run in use that starts at @page, or NULL. Entries of the page map may be stale. */
static inline struct run *used_run_at(struct chunk *chunk, size_t page)
{
	struct run *run = run_at(chunk, page);

	return (run->kind == RUN_SMALL || run->kind == RUN_LARGE) && run->page == page ? run : NULL;
}

#endif
