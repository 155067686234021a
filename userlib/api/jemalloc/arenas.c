// SPDX-License-Identifier: MIT
#include "api/jemalloc/arenas.h"
#include "api/jemalloc/jemalloc.h"

/* As many as the flags can name. */
static struct pcmalloc_heap *heaps[ARENAS_ALL - 1];
static size_t highest;

size_t numbered_count(void)
{
	return READ_ONCE(highest) + 1;
}

struct pcmalloc_heap *numbered_heap(size_t number)
{
	return number < ARRAY_SIZE(heaps) ? load_acquire(heaps[number]) : NULL;
}

bool numbered_means_all(size_t number)
{
	return number == ARENAS_ALL || number == numbered_count();
}

bool numbered_in_use(size_t number)
{
	return !number || numbered_means_all(number) || numbered_heap(number);
}

size_t numbered_add(struct pcmalloc_heap *heap)
{
	size_t number = 1, seen = 0;

	while (!replace_if(heaps[number], NULL, heap))
		if (++number == ARRAY_SIZE(heaps))
			return 0;
	while (seen < number && !try_cmpxchg(highest, &seen, number))
		;
	return number;
}

struct pcmalloc_heap *numbered_remove(size_t number)
{
	if (number >= ARRAY_SIZE(heaps))
		return NULL;
	return __atomic_exchange_n(&heaps[number], NULL, __ATOMIC_ACQ_REL);
}
