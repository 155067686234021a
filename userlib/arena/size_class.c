// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/size_class.h"
#include "pages/chunk.h"

/* Shorter runs empty sooner; longer ones need fewer descriptors and page-heap calls. */
#define PREFERRED_RUN_PAGES 4
#define MAX_TAIL_WASTE_SHIFT 6

_Static_assert(NR_STACKS <= 256, "tables hold a class in a byte");

struct size_class size_classes[NR_STACKS];
u8 class_by_eighths[SMALL_MAX / 8 + 1];

static struct size_class small_class(size_t size)
{
	size_t pages = min_size(PREFERRED_RUN_PAGES, size_to_pages(size * RUN_INLINE_BITS));

	while (pages * PAGE_BYTES % size > pages * PAGE_BYTES >> MAX_TAIL_WASTE_SHIFT)
		pages++;
	return (struct size_class){ .size = size,
				    .reciprocal = ((1UL << 32) + size - 1) / size,
				    .pages = pages,
				    .blocks = pages * PAGE_BYTES / size };
}

void size_classes_init(void)
{
	size_t size = 0, filled = 0;

	for_each_class(class) {
		size += size < 16 ? 8 : max_size(16, 1UL << (ilog2(size) - CLASS_STEPS_SHIFT));
		size_classes[class] = small_class(size);
		memset(class_by_eighths + filled, (int)class, size / 8 + 1 - filled);
		filled = size / 8 + 1;
	}
	while ((size += PAGE_BYTES) <= MEDIUM_MAX) {
		size_classes[medium_class(size) - 1].size = size - MEDIUM_SLACK;
		size_classes[medium_class(size)].size = size;
	}
}
