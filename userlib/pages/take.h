/* SPDX-License-Identifier: MIT */
/*
 * Taking runs out of a page heap. The pages are chosen under its lock. What needs the kernel, or
 * writes to them, is noted in a struct preparation and done once the lock is dropped.
 */
#ifndef PAGES_TAKE_H
#define PAGES_TAKE_H

#include "pages/page_heap.h"

struct run_request {
	size_t size; /* usable bytes; with the alignment, at most LARGE_MAX */
	size_t alignment; /* in pages, or 0 */
	unsigned int class; /* 0 for a large run */
	enum density_kind kind;
	bool coloured; /* the block need be aligned only to a cache line */
	bool zero; /* only for a single run */
	bool kept_only; /* fail rather than take a run that is all clean */
};

/* A colour takes what the block leaves of its last page, or else one more page. */
static inline size_t request_pages(const struct run_request *request)
{
	return size_to_pages(request->size + request->coloured);
}

struct page_range {
	u16 first, end;
};

struct preparation {
	bool dense; /* set by the caller: fresh pages should be huge ones */
	size_t fresh; /* pages that were not resident, in all runs */
	/* Of the last run: */
	struct chunk *chunk;
	struct page_range taken, written, lazy; /* the second may not be zero */
	u16 clean_steps; /* that lie within it */
	bool opens_step; /* it ends in a clean step, the rest of which is now the step_rest */
};

/* With the lock, which both may drop meanwhile. */

/* Returns between 1 and @count runs, or 0 if memory has run out. */
size_t take_runs(struct page_heap *heap, const struct run_request *request, struct run **runs,
		 size_t count, struct preparation *todo);
/* Adds the pages that follow a large run to it, if they are free. Its size is the caller's to set. */
bool take_following(struct page_heap *heap, struct run *run, const struct run_request *request,
		    struct preparation *todo);

/* Without the lock, if either succeeded. */
void take_prepare(const struct run_request *request, const struct preparation *todo);

static inline bool take_needs_preparing(const struct run_request *request,
					const struct preparation *todo)
{
	return todo->fresh || todo->lazy.end || request->zero;
}

#endif
