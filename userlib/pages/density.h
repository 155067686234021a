/* SPDX-License-Identifier: MIT */
/*
 * Huge pages replace pages that were written. A block of up to about a page is sure to be, since
 * each page holds a block's start. Each longer kind has a credit: the pages of such blocks that were
 * found written when they were freed, less the kept and huge pages taken since. So at worst a sparse block is
 * as resident as if those pages had been kept for it. No live block is ever read.
 */
#ifndef PAGES_DENSITY_H
#define PAGES_DENSITY_H

#include "pages/page.h"

/* Requests that tend to come from the same place in a program. A block keeps its kind for life. */
enum density_kind {
	DENSITY_SMALL, /* in a run with others */
	DENSITY_LARGE, /* shorter than a huge page */
	DENSITY_LARGE_ZEROED, /* tables from calloc() are often sparse, beside full buffers */
	DENSITY_LONG,
	DENSITY_LONG_ZEROED,
	NR_SAMPLED_KINDS,
	DENSITY_CERTAIN = NR_SAMPLED_KINDS,
	DENSITY_UNKNOWN, /* aligned: even when freed, reading one could wait for a userfaultfd */
};

/* Of one kind in one page heap, in pages. No lock guards it: a lost update misplaces one block. */
struct density {
	size_t credit;
	size_t unsampled; /* fresh pages taken, less a step for each sample */
	size_t vouched; /* how many more may be freed before the next sample */
	bool written; /* the latest sample */
	bool lately_blank; /* it was not, and no tick has passed since */
};

static inline enum density_kind density_of_small(size_t size)
{
	return size <= PAGE_BYTES + PAGE_BYTES / 8 ? DENSITY_CERTAIN : DENSITY_SMALL;
}

static inline enum density_kind density_of_big(size_t size, bool coloured, bool zero)
{
	if (!coloured)
		return DENSITY_UNKNOWN;
	return (size < STEP_BYTES ? DENSITY_LARGE : DENSITY_LONG) + zero;
}

/* @all is an array of NR_SAMPLED_KINDS. */
static inline bool density_covers(const struct density *all, enum density_kind kind, size_t pages)
{
	if (kind >= NR_SAMPLED_KINDS)
		return kind == DENSITY_CERTAIN;
	return READ_ONCE(all[kind].credit) >= pages;
}

/* Whether the program is cycling through blocks of this kind that it does not write. */
static inline bool density_is_sparse(const struct density *all, enum density_kind kind)
{
	return READ_ONCE(all[kind].lately_blank) && !READ_ONCE(all[kind].credit);
}

/* The program has taken @fresh pages. It has @replaced so many with kept pages or huge ones. */
static inline void density_taken(struct density *all, enum density_kind kind, size_t replaced,
				 size_t fresh)
{
	if (kind >= NR_SAMPLED_KINDS)
		return;
	WRITE_ONCE(all[kind].credit, sub_or_zero(READ_ONCE(all[kind].credit), replaced));
	counter_add_racy(all[kind].unsampled, fresh);
}

/* These two may read @pages that have been freed, and are still the caller's. It holds no lock. */
bool density_is_written(const char *start, size_t pages);
void density_freed(struct density *all, enum density_kind kind, const char *start, size_t pages);

void density_fade(struct density *all, u64 ticks);

#endif
