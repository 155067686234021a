/* SPDX-License-Identifier: MIT */
/*
 * Sizes of small blocks: 8, multiples of 16, then CLASS_STEPS to each doubling. After them come
 * the medium classes, one for each number of pages, which have stacks in the caches but no bins.
 */
#ifndef ARENA_SIZE_CLASS_H
#define ARENA_SIZE_CLASS_H

#include "pages/page.h"

#define CLASS_STEPS_SHIFT 3
#define CLASS_STEPS (1U << CLASS_STEPS_SHIFT)
/* Class 0 stands for "not a small block". */
#define NR_CLASSES (2 + CLASS_STEPS * (1 + SMALL_SHIFT - 4 - CLASS_STEPS_SHIFT))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument */
#define for_each_class(class) for (unsigned int class = 1; (class) < NR_CLASSES; (class)++)

#define MEDIUM_MAX (256 * KiB)
#define NR_STACKS (NR_CLASSES + ((MEDIUM_MAX - SMALL_MAX) >> PAGE_SHIFT))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its argument */
#define for_each_stack(class) for (unsigned int class = 1; (class) < NR_STACKS; (class)++)

struct size_class {
	u32 size;
	u32 reciprocal; /* of size, times 2^32, rounded up */
	u16 pages; /* in a run */
	u16 blocks; /* in a run */
};

extern __hidden struct size_class size_classes[NR_STACKS];
extern __hidden u8 class_by_eighths[SMALL_MAX / 8 + 1];

void size_classes_init(void);

/* @size is at most SMALL_MAX. */
static inline size_t size_to_class(size_t size)
{
	return class_by_eighths[(size + 7) / 8];
}

static inline size_t class_size(unsigned int class)
{
	return size_classes[class].size;
}

static inline bool class_is_medium(unsigned int class)
{
	return class >= NR_CLASSES;
}

static inline bool is_medium_size(size_t size)
{
	return size > SMALL_MAX && size <= MEDIUM_MAX;
}

static inline unsigned int medium_class(size_t pages)
{
	return NR_CLASSES + pages - (SMALL_MAX >> PAGE_SHIFT) - 1;
}

/* The medium class of just this length, or 0. */
static inline unsigned int class_of_pages(size_t pages)
{
	return is_medium_size(pages * PAGE_BYTES) ? medium_class(pages) : 0;
}

#endif
