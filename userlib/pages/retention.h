/* SPDX-License-Identifier: MIT */
/*
 * The policy on pages: how many free ones the process keeps. Counts go in and decisions come out.
 * Nothing here locks, calls the kernel or reads a clock. All amounts are in pages, summed over
 * every arena.
 *
 * A page is in use (active in a run, or in a huge block), kept (free, and presumed resident), or
 * clean. A kept page is dirty at first, and lazy once it has been given to MADV_FREE.
 *
 *	peak -->  ____        ____        ____
 *	         /    \      /    \      /    \     ^
 *	        /      \    /      \    /      \    | gap
 *	in use /        \__/        \__/        \__ v
 *
 * Demand is the recent peak of the pages in use, and the turnover: the pages freed lately. Coming
 * down from a peak once makes the turnover equal to the gap. Whatever it has beyond that was freed,
 * used again and freed again, and so has recurred.
 *
 *	kept <= floor + min(gap + holes, recurred + dirty_ratio * active)
 *
 * The first term is the ceiling: a fresh page pushes a kept one out, so kept pages raise the peak
 * only by the holes that runs of changing lengths leave. A few holes are always allowed for, and
 * more as far as they get used again, up to a share of the peak. The second term is the cap: a peak
 * that has not recurred is not worth keeping. Pages above either are discarded at once. Below them,
 * each page heap's decay gives back what has gone unused.
 *
 * Without a helper thread nothing may come by to do that, so at most UNATTENDED_MAX count as having
 * recurred. In a worker, which is a child of fork() without a helper and so one of many, next to none do.
 */
#ifndef PAGES_RETENTION_H
#define PAGES_RETENTION_H

#include "pages/page.h"

/* Always allowed. It may stay for good, in each of a hundred workers. */
#define RETENTION_FLOOR PAGES(1 * MiB)
/* With the floor, the caches, a huge page and metadata, this keeps the promise of 64 MiB. */
#define UNATTENDED_MAX PAGES(54 * MiB)
/* Room for a busy worker's buffer or two, once faulting them in again has cost it some 50 ms. */
#define WORKER_MAX PAGES(3 * MiB)
#define WORKER_TURNOVER PAGES(128 * MiB)
/* Best fit leaves about this share in holes between blocks of random length. */
#define HOLE_SHARE 4
/* With no holes at all, a growing heap would discard each block that it frees. */
#define UNEARNED_HOLE_SHARE 64
/* The active pages may be mostly unwritten, so their share alone would bound nothing. */
#define UNEARNED_HOLES_MAX PAGES(4 * MiB)
/* Blocks that grow by an eighth at a time free eight times their gain, in holes that none will fit. */
#define GROWTH_WEIGHT 8
/* Of the turnover, forgotten at each tick: demand outlives the pages that decay, by a little. */
#define FADE_SHARE 8
/* Of a known memory limit. Page cache and stacks need the rest. */
#define LIMIT_SHARE 8

enum stage {
	STAGE_DIRTY,
	STAGE_LAZY,
	NR_STAGES
};

struct page_counts {
	size_t active; /* in runs that are in use */
	size_t kept[NR_STAGES];
};

static inline size_t all_kept(const struct page_counts *counts)
{
	return READ_ONCE(counts->kept[STAGE_DIRTY]) + READ_ONCE(counts->kept[STAGE_LAZY]);
}

struct demand {
	struct page_counts counts;
	size_t huge; /* in huge blocks */
	size_t peak, turnover, holes;
	size_t inherited; /* the fewest that have been active since the process was forked */
};

/* The options, and the state of the process. */
struct conditions {
	size_t ratio; /* dirty_ratio, in percent */
	size_t most; /* from dirty_max, a dirty_ratio of 0 and the memory limit */
	size_t reserve; /* the program has asked, through mallopt(), that so many stay */
	bool attended; /* a helper thread will come by */
	bool worker;
};

struct allowance {
	size_t ceiling, cap;
	size_t below_peak; /* the ceiling without the holes: for the free pages of sparse runs */
	size_t bound; /* the part of the cap that is a promise, and holds whatever it costs */
	size_t credit; /* how much more is allowed because it has recurred */
};

struct allowance retention_allowance(const struct demand *demand, const struct conditions *now);

/* The allowance for holes, once so many kept pages were @reused, @fresh ones taken and the peak rose. */
static inline size_t retention_holes(const struct demand *before, size_t reused, size_t fresh,
				     size_t rise)
{
	size_t holes = sub_or_zero(before->holes + reused, fresh + GROWTH_WEIGHT * rise);

	return min_size(holes, sub_or_zero(before->peak, before->huge) / HOLE_SHARE);
}

/* How many of @kept pages to discard. Going a little below @most spares the next calls. */
static inline size_t retention_excess(size_t kept, size_t most)
{
	return kept > most ? kept - most + min_size(most / 2, STEP_PAGES) : 0;
}

/* What is remembered of an amount after @ticks of the dirty pages' decay. */
static inline size_t faded(size_t pages, u64 ticks)
{
	for (; ticks && pages; ticks--)
		pages = sub_or_zero(pages, pages / FADE_SHARE + 1);
	return pages;
}

/* Returns @demand as it is after @ticks of the dirty pages' decay. */
struct demand retention_fade(struct demand demand, u64 ticks);

#endif
