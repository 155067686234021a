// SPDX-License-Identifier: MIT
#include <string.h>

#include "pages/chunk.h"
#include "arena/size_class.h"
#include "base/report.h"

/* Shorter runs empty sooner; longer ones need fewer descriptors and page-heap calls. */
#define PREFERRED_RUN_PAGES 4
#define MAX_TAIL_WASTE_SHIFT 6

struct size_class size_classes[NR_STACKS];
u8 class_by_eighths[SMALL_MAX / 8 + 1];

static size_t next_size(size_t size)
{
	if (size < 16)
		return size + 8;
	if (size >= SMALL_MAX)
		return size + PAGE_BYTES;
	return size + max_size(16, 1UL << (ilog2(size) - CLASS_STEPS_SHIFT));
}

static size_t run_pages(size_t size)
{
	size_t pages = min_size(PREFERRED_RUN_PAGES, size_to_pages(size * RUN_INLINE_BITS));

	while (pages * PAGE_BYTES % size > pages * PAGE_BYTES >> MAX_TAIL_WASTE_SHIFT)
		pages++;
	return pages;
}

void size_classes_init(void)
{
	size_t size = 0, filled = 0;

	for_each_stack(class) {
		struct size_class *shape = &size_classes[class];

		size = next_size(size);
		shape->size = size;
		shape->reciprocal = ((1UL << 32) + size - 1) / size;
		if (class_is_medium(class))
			continue;
		shape->pages = run_pages(size);
		shape->blocks = shape->pages * PAGE_BYTES / size;
		memset(class_by_eighths + filled, (int)class, size / 8 + 1 - filled);
		filled = size / 8 + 1;
	}
	ASSERT(size == MEDIUM_MAX);
}
