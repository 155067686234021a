/* SPDX-License-Identifier: MIT */
/*
 * Giving kept pages back to the kernel, oldest first. The pages in hand are off the lists while the
 * kernel works on them, so no lock that allocation needs is held over a system call, and nobody is
 * handed a page that is about to be dropped. The purge lock admits one such caller to a page heap.
 */
#ifndef PAGES_RELEASE_H
#define PAGES_RELEASE_H

#include "pages/page_heap.h"

/*
 * An effort is the work that a caller may still do, in pages. Beyond the pages that it has itself
 * freed or taken, a call of the program's gets a millisecond or so.
 */
#define EFFORT_EXTRA PAGES(4 * MiB)
#define EFFORT_UNLIMITED (SIZE_MAX / 2)
#define EFFORT_PER_SYSCALL 16

enum release_way {
	RELEASE_LAZILY,
	RELEASE_AT_ONCE,
	/* For a heap that shrinks: a step that goes in part comes back as small pages. */
	RELEASE_WHOLE_STEPS_FIRST,
};

/* Takes the purge lock, then the page heap's. Unless @may_wait, fails if another is purging. */
bool release_begin(struct page_heap *heap, bool may_wait);
void release_end(struct page_heap *heap);

/* Between those two. They drop the page heap's lock now and then. */

/* Moves about @pages out of @stage, to lazy or to clean; the spares go last. Returns how many. */
size_t release_pages(struct page_heap *heap, enum stage stage, size_t pages, enum release_way way,
		     size_t *effort);
void release_step_rest(struct page_heap *heap);
/* Unmaps the chunk that is growing, if it is empty and clean. Others go as soon as they are. */
void release_growing_chunk(struct page_heap *heap);

/* With no lock, for whole kernel pages that are the caller's. Returns their new state. */
enum page_state release_to_kernel(struct chunk *chunk, size_t page, size_t pages, bool lazily);

#endif
