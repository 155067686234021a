// SPDX-License-Identifier: MIT
#include "api/jemalloc/arenas.h"
#include "api/jemalloc/jemalloc.h"
#include "pcmalloc.h"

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

static bool claim(size_t number, struct pcmalloc_heap *heap)
{
	struct pcmalloc_heap *none = NULL;
	size_t seen = READ_ONCE(highest);

	if (!__atomic_compare_exchange_n(&heaps[number], &none, heap, false, __ATOMIC_RELEASE,
					 __ATOMIC_RELAXED))
		return false;
	while (seen < number && !__atomic_compare_exchange_n(&highest, &seen, number, false,
							     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;
	return true;
}

size_t numbered_create(void)
{
	struct pcmalloc_heap *heap;

	if (pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_ANONYMOUS, NULL))
		return 0;
	for (size_t number = 1; number < ARRAY_SIZE(heaps); number++)
		if (claim(number, heap))
			return number;
	pcmalloc_heap_destroy(heap);
	return 0;
}

bool numbered_destroy(size_t number)
{
	struct pcmalloc_heap *heap = NULL;

	if (number < ARRAY_SIZE(heaps))
		heap = __atomic_exchange_n(&heaps[number], NULL, __ATOMIC_ACQ_REL);
	pcmalloc_heap_destroy(heap);
	return heap;
}
