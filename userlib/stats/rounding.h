/* SPDX-License-Identifier: MIT */
/*
 * How much less than its class's size a program asks for. The fast path counts nothing, so the
 * allocations that miss a cache serve as the sample.
 */
#ifndef STATS_ROUNDING_H
#define STATS_ROUNDING_H

#include "arena/size_class.h"

/* All CPUs write the table, so only one miss in 2^this is counted. */
#define ROUNDING_THINNING_SHIFT 4

/* Since start-up. Racing threads may lose a sample. */
struct rounding {
	u64 samples, unused_bytes;
};

extern __hidden struct rounding rounding_by_class[ARRAY_SIZE(size_classes)];

static inline void rounding_sample(unsigned int class, size_t asked, const void *block)
{
	if (likely((uintptr_t)block * 0x9e3779b97f4a7c15 >> (64 - ROUNDING_THINNING_SHIFT)))
		return;
	counter_add_racy(rounding_by_class[class].samples, 1);
	counter_add_racy(rounding_by_class[class].unused_bytes, class_size(class) - asked);
}

#endif
