/* SPDX-License-Identifier: MIT */
/*
 * The policy on pages: how many free ones the process keeps, and when it asks for huge ones. Counts
 * go in and decisions come out. Nothing here locks, calls the kernel or reads a clock. All amounts
 * are in pages, summed over every arena.
 *
 * A page is in use (in a run or a huge block), kept (free, and presumed resident), or clean. A kept
 * page is dirty at first, and lazy once it has been given to MADV_FREE.
 *
 *	peak -->  ____        ____        ____
 *	         /    \      /    \      /    \     ^
 *	        /      \    /      \    /      \    | gap
 *	in use /        \__/        \__/        \__ v
 *
 * Demand is the recent peak of the pages in use, and the turnover: the pages freed lately. Coming
 * down from a peak once makes the turnover equal to the gap. Whatever it has beyond that, the
 * surplus, was freed, used again and freed again, and so shows that the peak recurs.
 *
 *	ceiling = floor + gap + min(surplus / SLACK_SHARE, max(peak / SLACK_SHARE, SLACK_MIN))
 *	cap     = floor + dirty_ratio * active + surplus
 *	bound   = the same with UNATTENDED_MAX for the surplus, if there is no helper thread
 *
 * The ceiling says that kept pages never raise the peak: a fresh page pushes a kept one out. The
 * cap says that a peak which has not recurred is not worth keeping. The bound holds because,
 * without a helper, nothing may come by to give the pages back. Pages above any of the three are
 * discarded at once. Below them, each page heap's decay gives back what has gone unused.
 */
#ifndef PAGES_RETENTION_H
#define PAGES_RETENTION_H

#include "pages/page.h"

/* Always allowed. It may stay for good, in each of a hundred forked workers. */
#define RETENTION_FLOOR PAGES(1 * MiB)
/* With the floor, a huge page and metadata, this keeps the promise of 64 MiB. */
#define UNATTENDED_MAX PAGES(58 * MiB)
/* So many falls from the peak may be a worker's only jobs, after which it sleeps for good. */
#define UNATTENDED_FALLS 3
/* Runs that turn over leave holes that the next ones do not fit. */
#define SLACK_SHARE 16
/* In a small heap too: a few holes the size of a medium block. */
#define SLACK_MIN PAGES(6 * MiB)
/* Of the turnover, forgotten at each tick: demand outlives the pages that decay, by a little. */
#define FADE_SHARE 8
/* Of a known memory limit. Page cache and stacks need the rest. */
#define LIMIT_SHARE 8
/* For each page heap. From here on, a huge page that stays half empty is a small share. */
#define HUGE_PAGES_FROM PAGES(12 * MiB)
/* Huge pages may add this share of unwritten pages to those that are written. */
#define BLANK_SHARE 8
/* A program may allocate this many times what it has filled, before it writes any more. */
#define WRITE_LEAD 2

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
	size_t peak, turnover;
	size_t inherited; /* the fewest that have been active since the process was forked */
	size_t cached; /* the caches' budgets, which come out of the same bound */
};

/* The options, and the state of the process. */
struct conditions {
	size_t ratio; /* dirty_ratio, in percent; 0 keeps nothing */
	size_t limit; /* 0 if none is known */
	size_t requested; /* the program has asked, through mallopt(), that so many stay */
	bool attended; /* a helper thread will come by */
	bool pressure; /* the limit is near */
};

struct allowance {
	size_t ceiling, cap, bound;
	size_t credit; /* how much of that the surplus has earned */
};

struct allowance retention_allowance(const struct demand *demand, const struct conditions *now);

/* How many of @kept pages to discard. Going a little below @most spares the next calls. */
static inline size_t retention_excess(size_t kept, size_t most)
{
	return kept > most ? kept - most + min_size(most / 2, STEP_PAGES) : 0;
}

/* Returns @demand as it is after @ticks of the dirty pages' decay. */
struct demand retention_fade(struct demand demand, u64 ticks);

/* How many pages may go on huge pages, given how the latest blocks of their kind were used. */
static inline size_t retention_trust(size_t written, size_t blank, size_t untouched)
{
	return blank > written / BLANK_SHARE ? 0 : less(WRITE_LEAD * written, untouched);
}

#endif
