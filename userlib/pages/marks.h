/* SPDX-License-Identifier: MIT */
/*
 * The state of each free page, in two bitmaps. Pages in use count as dirty, so that freeing a run,
 * and taking one that is all dirty, cost the same however long it is. Words are shared between
 * runs, so changes need the page heap's lock.
 */
#ifndef PAGES_MARKS_H
#define PAGES_MARKS_H

#include "pages/chunk.h"

enum page_state {
	PAGE_DIRTY = STAGE_DIRTY,
	PAGE_LAZY = STAGE_LAZY, /* given up with MADV_FREE */
	PAGE_CLEAN = 2, /* not resident, and reads as zero */
	PAGE_STUCK = PAGE_LAZY | PAGE_CLEAN, /* the kernel would not take it */
};

/* Of the 64 pages that share a word with @page, those in @state. */
static inline u64 marks_word(const struct chunk *chunk, size_t page, enum page_state state)
{
	u64 lazy = READ_ONCE(chunk->marks[page / 64].lazy);
	u64 clean = READ_ONCE(chunk->marks[page / 64].clean);

	return (state & PAGE_LAZY ? lazy : ~lazy) & (state & PAGE_CLEAN ? clean : ~clean);
}

static inline bool page_is(const struct chunk *chunk, size_t page, enum page_state state)
{
	return marks_word(chunk, page, state) >> page % 64 & 1;
}

void marks_set(struct chunk *chunk, size_t page, size_t pages, enum page_state state);
size_t marks_count(const struct chunk *chunk, size_t page, size_t pages, enum page_state state);

/* Moves @end down, but not below @first, until the page before it is (or is not) in @state. */
size_t marks_skip_back(const struct chunk *chunk, size_t first, size_t end, enum page_state state,
		       bool until_is);

#endif
