/* SPDX-License-Identifier: MIT */
/* An explicit heap is an arena that no CPU uses and no cache draws on. */
#ifndef API_HEAP_H
#define API_HEAP_H

#include "base/compiler.h"

struct pcmalloc_heap {
	struct arena *arena;
	struct pcmalloc_heap *next_unused;
};

/* Frees every block, and keeps the heap. */
void heap_clear(struct pcmalloc_heap *heap);

#endif
