/* SPDX-License-Identifier: MIT */
/*
 * Size classes, in the order of their numbers:
 *
 *	0	stands for "not a small block"
 *	fixed	8, multiples of 16, then CLASS_STEPS to each doubling, up to SMALL_MAX
 *	exact	made by exact_class.c while the program runs; of size 0 until then
 *	medium	lengths of large blocks, which have stacks in the caches but no bins
 */
#ifndef ARENA_SIZE_CLASS_H
#define ARENA_SIZE_CLASS_H

#include "pages/page.h"

#define CLASS_STEPS_SHIFT 3
#define CLASS_STEPS (1U << CLASS_STEPS_SHIFT)
#define NR_FIXED_CLASSES (2 + CLASS_STEPS * (1 + SMALL_SHIFT - 4 - CLASS_STEPS_SHIFT))
#define NR_EXACT_CLASSES 16
#define NR_CLASSES (NR_FIXED_CLASSES + NR_EXACT_CLASSES)

/* One class for each number of pages, until so many to a doubling waste at most 3%. */
#define MEDIUM_STEPS_SHIFT 5
#define MEDIUM_SHIFT 21
#define MEDIUM_MAX (1UL << MEDIUM_SHIFT)
#define NR_STACKS                        \
	(NR_CLASSES - PAGES(SMALL_MAX) + \
	 ((1 + MEDIUM_SHIFT - PAGE_SHIFT - MEDIUM_STEPS_SHIFT) << MEDIUM_STEPS_SHIFT))

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare their argument */
#define for_each_class(class) for (unsigned int class = 1; (class) < NR_CLASSES; (class)++)
#define for_each_stack(class) for (unsigned int class = 1; (class) < NR_STACKS; (class)++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct size_class {
	u32 size;
	u32 reciprocal; /* of size, times 2^32, rounded up */
	u16 pages; /* in a run */
	u16 blocks; /* in a run */
};

extern __hidden struct size_class size_classes[NR_STACKS];
extern __hidden u8 class_by_eighths[SMALL_MAX / 8 + 1];
/* For sizes above SMALL_MAX. The exact class may be 0, or too short for some sizes of its page. */
extern __hidden struct classes_of_length {
	u8 medium, exact;
} class_by_pages[PAGES(MEDIUM_MAX) + 1];

void size_classes_init(void);
/* Gives an exact class its size, and its runs their length. */
void size_class_define(unsigned int class, size_t size);

/* @size is at most SMALL_MAX. The answer may change, but only to a shorter class. */
static inline size_t size_to_class(size_t size)
{
	return READ_ONCE(class_by_eighths[(size + 7) / 8]);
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

static inline unsigned int medium_class(size_t size)
{
	return class_by_pages[size_to_pages(size)].medium;
}

/* The exact class that serves a medium size, or 0. */
static inline unsigned int exact_class(size_t size)
{
	unsigned int class = READ_ONCE(class_by_pages[size_to_pages(size)].exact);

	return size <= class_size(class) ? class : 0;
}

/* The usable pages of a large block. */
static inline size_t large_length(size_t size)
{
	return is_medium_size(size) ? PAGES(class_size(medium_class(size))) :
				      size_to_pages(size ?: 1);
}

#endif
