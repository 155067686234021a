/* SPDX-License-Identifier: MIT */
/* What allocation needs of this folder: the hooks, and keeping the profile in step with blocks. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "arena/block.h"
#include "profile/hooks.h"
#include "profile/sampler.h"
#include "profile/samples.h"

/* For a large or huge block. */
static inline void record_sample(void *block, size_t size, size_t weight)
{
	if (!chunk_aligned(block))
		run_of(block)->sampled = true;
	sampler_record(block, size, weight);
}

/* Returns the weight that the block had. */
static inline size_t forget_sample(const void *block, const struct block_info *info)
{
	return unlikely(info->sampled || chunk_aligned(block)) ? samples_remove(block) : 0;
}

#endif
