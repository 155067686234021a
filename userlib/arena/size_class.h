/* SPDX-License-Identifier: MIT */
/*
 * Size classes, in the order of their numbers:
 *
 *	0	stands for "not a small block"
 *	small	8, multiples of 16, then CLASS_STEPS to each doubling, up to SMALL_MAX
 *	medium	up to MEDIUM_MAX; these have stacks in the caches, but no bins
 */
#ifndef ARENA_SIZE_CLASS_H
#define ARENA_SIZE_CLASS_H

#include "pages/page.h"

/* Rounding wastes at most a sixteenth, or with the tail of a run 8%. */
#define CLASS_STEPS_SHIFT 4
#define CLASS_STEPS (1U << CLASS_STEPS_SHIFT)
#define NR_CLASSES (2 + CLASS_STEPS * (1 + SMALL_SHIFT - 4 - CLASS_STEPS_SHIFT))

/*
 * Each number of pages has two medium classes. One stops this far short of them, which leaves room
 * for 8 colours. The other fills them, and takes one more page for its colour.
 */
#define MEDIUM_SLACK 512
/* Filling a longer block takes far more time than the page heap does. */
#define MEDIUM_MAX (256 * KiB)
#define NR_STACKS (NR_CLASSES + 2 * PAGES(MEDIUM_MAX - SMALL_MAX))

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

static inline unsigned int medium_class(size_t size)
{
	size -= SMALL_MAX + 1;
	return NR_CLASSES + PAGES(size) + PAGES(size + MEDIUM_SLACK);
}

#endif
