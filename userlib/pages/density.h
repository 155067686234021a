/* SPDX-License-Identifier: MIT */
/*
 * Whether the program writes what it asks for. The latest blocks that got fresh pages are sampled,
 * apart for each kind of request, and a few pages of each are read later: a page that was never
 * written reads as zero. That is as true on a huge page, so a program that turns sparse is noticed.
 */
#ifndef PAGES_DENSITY_H
#define PAGES_DENSITY_H

#include "pages/page.h"

/* Requests that tend to come from the same place in a program. */
enum density_kind {
	DENSITY_SMALL, /* longer than a page, in a run with others */
	DENSITY_LARGE, /* shorter than a huge page */
	DENSITY_LARGE_ZEROED,
	DENSITY_LONG,
	DENSITY_LONG_ZEROED,
	NR_SAMPLED_KINDS,
	DENSITY_CERTAIN =
		NR_SAMPLED_KINDS, /* each page holds a block's start, or a full block grows */
	DENSITY_UNKNOWN, /* aligned blocks: reading one could wait for the caller's own userfaultfd */
};

/* Of a large or huge block. */
static inline enum density_kind density_kind(size_t size, size_t alignment, bool zero)
{
	if (alignment > CACHE_LINE)
		return DENSITY_UNKNOWN;
	return (size < STEP_BYTES ? DENSITY_LARGE : DENSITY_LONG) + zero;
}

/* Of a block of @old_size bytes that is about to grow to @size, and so may be read in full. */
enum density_kind density_of_growth(const char *block, size_t old_size, size_t size);

/* The caller holds no lock of a bin or a page heap. */

/* Whether @pages more of this kind will be written. */
bool density_predicts(enum density_kind kind, size_t pages);
/* @fresh pages have been handed out, among them the @pages at @start. */
void density_sample(enum density_kind kind, const char *start, size_t pages, size_t fresh);
/* Takes the last look at the samples in a range that is about to lose its contents. */
void density_settle(const char *start, size_t size);

#endif
