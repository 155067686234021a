/* SPDX-License-Identifier: MIT */
/* Transparent huge pages, asked for step by step and only where the heap is dense. */
#ifndef ARENA_THP_H
#define ARENA_THP_H

#include "arena/chunk.h"

size_t thp_claim_steps(struct arena *arena, struct run *run, size_t pages);

/*
 * The first @pages of an unlisted free run are about to be used. Picks the untouched steps that
 * they reach which should be huge, counts those as dirty, and returns them as a mask.
 */
static inline size_t thp_claim(struct arena *arena, struct run *run, size_t pages)
{
	if (likely(round_up(run->page, STEP_PAGES) >= run->page + pages))
		return 0;
	return thp_claim_steps(arena, run, pages);
}

/* None is called under the page lock. */
void thp_request(struct chunk *chunk, size_t steps);
/* Before purging in a chunk, or khugepaged would fill the holes again. */
void thp_withdraw(struct chunk *chunk);
/* Before discarding these pages. */
void thp_split(struct chunk *chunk, size_t page, size_t pages);

#endif
