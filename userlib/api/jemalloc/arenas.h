/* SPDX-License-Identifier: MIT */
/* jemalloc's arenas. Number 0 stands for all that serve CPUs; each other is an explicit heap. */
#ifndef API_JEMALLOC_ARENAS_H
#define API_JEMALLOC_ARENAS_H

#include "api/heap.h"

/* One more than the highest number given out. */
size_t numbered_count(void);
/* NULL for 0, and for a number that is not in use. */
struct pcmalloc_heap *numbered_heap(size_t number);

/* Returns 0 on failure. */
size_t numbered_create(void);
/* Returns false if there is no such heap. */
bool numbered_destroy(size_t number);

#endif
