/* SPDX-License-Identifier: MIT */
/* jemalloc's arenas. Number 0 stands for all that serve CPUs; each other is an explicit heap. */
#ifndef API_JEMALLOC_ARENAS_H
#define API_JEMALLOC_ARENAS_H

#include "api/heap.h"

/* One more than the highest number given out. */
size_t numbered_count(void);
/* NULL for 0, and for a number that is not in use. */
struct pcmalloc_heap *numbered_heap(size_t number);
/* The count itself is an older way to say "all". */
bool numbered_means_all(size_t number);
/* True for 0 and "all" as well. */
bool numbered_in_use(size_t number);

/* Returns the heap's number, or 0 if none is left. */
size_t numbered_add(struct pcmalloc_heap *heap);
/* Returns the heap that had the number, or NULL. */
struct pcmalloc_heap *numbered_remove(size_t number);

#endif
