// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/size_class.h"
#include "base/report.h"
#include "pages/chunk.h"

/* Shorter runs empty sooner; longer ones need fewer descriptors and page-heap calls. */
#define PREFERRED_RUN_PAGES 4
#define MAX_TAIL_WASTE_SHIFT 6
/* Runs start on a page, so an exact class above SMALL_MAX has as many colours as a run has blocks. */
#define COLOURED_RUN_BLOCKS 32

_Static_assert(NR_STACKS <= 256, "tables hold a class in a byte");

struct size_class size_classes[NR_STACKS];
u8 class_by_eighths[SMALL_MAX / 8 + 1];
struct classes_of_length class_by_pages[PAGES(MEDIUM_MAX) + 1];

void size_class_define(unsigned int class, size_t size)
{
	size_t pages = min_size(PREFERRED_RUN_PAGES, size_to_pages(size * RUN_INLINE_BITS));

	if (size > SMALL_MAX)
		pages = size_to_pages(size * COLOURED_RUN_BLOCKS);
	while (pages * PAGE_BYTES % size > pages * PAGE_BYTES >> MAX_TAIL_WASTE_SHIFT)
		pages++;
	size_classes[class] = (struct size_class){ .size = size,
						   .reciprocal = ((1UL << 32) + size - 1) / size,
						   .pages = pages,
						   .blocks = pages * PAGE_BYTES / size };
}

void size_classes_init(void)
{
	size_t size = 0, filled = 0;

	for (unsigned int class = 1; class < NR_FIXED_CLASSES; class ++) {
		size += size < 16 ? 8 : max_size(16, 1UL << (ilog2(size) - CLASS_STEPS_SHIFT));
		size_class_define(class, size);
		memset(class_by_eighths + filled, (int)class, size / 8 + 1 - filled);
		filled = size / 8 + 1;
	}
	filled = PAGES(size);
	for (unsigned int class = NR_CLASSES; class < NR_STACKS; class ++) {
		size += max_size(PAGE_BYTES, 1UL << (ilog2(size) - MEDIUM_STEPS_SHIFT));
		size_classes[class].size = size;
		while (filled < PAGES(size))
			class_by_pages[++filled].medium = class;
	}
	ASSERT(size == MEDIUM_MAX);
}
