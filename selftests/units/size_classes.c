// SPDX-License-Identifier: GPL-2.0
#include "arena/block.h"
#include "api/init.h"
#include "harness.h"

TEST(each_size_gets_the_smallest_class_that_fits)
{
	ensure_initialized();
	for (size_t size = 0; size <= SMALL_MAX; size++) {
		unsigned int class = size_to_class(size);

		check(class && class < NR_CLASSES && class_size(class) >= size,
		      "%zu is in class %u", size, class);
		check(class == 1 || class_size(class - 1) < size, "%zu fits a smaller class", size);
	}
	check_eq(class_size(1), 8);
}

TEST(each_medium_size_gets_the_smallest_class_that_fits)
{
	ensure_initialized();
	for (size_t size = SMALL_MAX + 1; size <= MEDIUM_MAX; size++) {
		unsigned int class = medium_class(size);

		check(class_is_medium(class) && class < NR_STACKS && class_size(class) >= size &&
			      class_size(class - 1) < size,
		      "%zu is in class %u", size, class);
	}
	check_eq(class_size(medium_class(64 * KiB)), 64 * KiB);
	check_eq(class_size(medium_class(64 * KiB + 1)), 68 * KiB - 512);
}

TEST(runs_hold_their_blocks_with_little_left_over)
{
	ensure_initialized();
	for_each_class(class) {
		const struct size_class *shape = &size_classes[class];
		size_t bytes = shape->pages * PAGE_BYTES,
		       used = (size_t)shape->blocks * shape->size;

		check(shape->blocks && shape->blocks <= 8 * sizeof(struct run),
		      "class %u overflows its bitmap", class);
		check(shape->pages < 64, "class %u overflows a purge's mask of pages", class);
		check(used <= bytes && bytes - used <= bytes / 8, "class %u uses %zu of %zu", class,
		      used, bytes);
		for (size_t index = 0; index < shape->blocks; index++)
			check_eq(index * shape->size * shape->reciprocal >> 32, index);
	}
}

TEST(aligned_requests_get_aligned_classes)
{
	ensure_initialized();
	for (size_t alignment = 1; alignment <= PAGE_BYTES; alignment *= 2) {
		for (size_t size = 0; size <= SMALL_MAX; size++) {
			size_t usable = class_size(block_class(size, alignment));

			check(usable && usable >= size && usable % alignment == 0,
			      "%zu bytes aligned to %zu get %zu", size, alignment, usable);
		}
	}
}
