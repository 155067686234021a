/* SPDX-License-Identifier: MIT */
/* Transparent huge pages, one step of a chunk at a time. Not under the page heap's lock. */
#ifndef ARENA_THP_H
#define ARENA_THP_H

#include "arena/chunk.h"

/* Faults in the clean step that holds @page, which is the caller's, as one huge page if it can. */
void thp_fault_in(struct chunk *chunk, size_t page);
/* Asks for them throughout a chunk, but for the step with the header. */
void thp_advise(struct chunk *chunk);
/* Before giving back any page of a chunk, or khugepaged would fill the hole again. */
void thp_withdraw(struct chunk *chunk);
/* Before discarding these pages. */
void thp_split(struct chunk *chunk, size_t page, size_t pages);

static inline bool thp_may_hold(const struct chunk *chunk, size_t page)
{
	return READ_ONCE(chunk->huge_steps) >> page / STEP_PAGES & 1;
}

#endif
