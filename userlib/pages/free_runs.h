/* SPDX-License-Identifier: MIT */
/* Free runs by length: a list for each short length, and 16 to each doubling above those. */
#ifndef PAGES_FREE_RUNS_H
#define PAGES_FREE_RUNS_H

#include "pages/chunk.h"

#define EXACT_BUCKETS 128
#define NR_BUCKETS (EXACT_BUCKETS + 6 * 16)

struct free_runs {
	size_t pages;
	u64 occupied[(NR_BUCKETS + 63) / 64];
	struct list buckets[NR_BUCKETS];
};

void free_runs_add(struct free_runs *set, struct run *run);
void free_runs_del(struct free_runs *set, struct run *run);
/* The shortest run of at least @pages, or NULL. Of equals, the one freed last, which is warmest. */
struct run *free_runs_best_fit(struct free_runs *set, size_t pages);
/* The same for @pages that start at a multiple of @alignment, which is in pages. */
struct run *free_runs_aligned_fit(struct free_runs *set, size_t pages, size_t alignment);

#endif
