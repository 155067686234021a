/* SPDX-License-Identifier: MIT */
/* Every chunk and huge block, by address: a hash table that is published through RCU. */
#ifndef PAGES_DIRECTORY_H
#define PAGES_DIRECTORY_H

#include "base/os.h"
#include "base/rcu.h"

struct extent {
	void *base;
	size_t huge_size; /* usable; 0 for a chunk */
	struct page_heap *heap;
	u32 slack; /* mapped besides: a page for any colour, and a margin */
	u16 colour; /* the block's offset from the base */
	struct huge_history {
		u8 density; /* enum density_kind */
		bool has_margin : 1; /* the last page has never been part of the block */
		bool advised : 1; /* we have asked for huge pages */
		bool borrowed : 1; /* it began on a spare, or with huge pages */
		bool raised_peak : 1;
		bool resident : 1; /* all of it came from a spare */
	} history; /* only for the block's owner */
};

static inline void *extent_block(const struct extent *extent)
{
	return (char *)extent->base + extent->colour;
}

/* Of a huge block's mapping. */
static inline size_t extent_bytes(const struct extent *extent)
{
	return extent->huge_size + extent->slack;
}

/* A slot is filled once and then only marked removed, so a reader never sees a mixture. */
#define EXTENT_REMOVED ((void *)1)

struct directory {
	struct rcu_retiree retiree;
	size_t slots;
	size_t filled; /* removed ones included */
	struct extent extents[];
};

extern __hidden struct directory *directory;

/* Fails only for lack of memory. */
bool directory_add(const struct extent *extent);
/*
 * These copy the entry to @found unless that is NULL, and return false if there is none. Finding a
 * huge block seldom takes the lock, so its entry is sure to be whole only for the block's owner.
 */
bool directory_find(const void *base, struct extent *found);
bool directory_remove(const void *base, struct extent *found);
/* For a huge block that has a new size or advice. */
void directory_update(const struct extent *extent);
/* Moves a huge block's pages onto the fresh mapping @to, which is used up even on failure. */
bool directory_move(const struct extent *from, const struct extent *to);

/*
 * Visits, without a lock, at least all that exists throughout the call. The caller is inside a
 * read section, which keeps chunks mapped, but not huge blocks.
 */
void directory_walk(void (*visit)(const struct extent *extent, void *context), void *context);
/* The same without a read section, for malloc and free. It holds up all who add or remove. */
void directory_walk_locked(void (*visit)(const struct extent *extent, void *context),
			   void *context);

#endif
