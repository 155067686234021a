/* SPDX-License-Identifier: MIT */
/* An explicit heap is an arena that no CPU uses and no cache draws on. */
#ifndef API_HEAP_H
#define API_HEAP_H

#include "pages/source_file.h"

struct pcmalloc_heap {
	struct arena *arena;
	struct pcmalloc_heap *next_unused;
	struct file_source files; /* if that is the arena's source */
};

/* Frees every block, and keeps the heap. */
void heap_clear(struct pcmalloc_heap *heap);

#endif
