/* SPDX-License-Identifier: MIT */
/* What allocation needs of this folder: hooks, watched blocks, and keeping the profile in step. */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "arena/block.h"
#include "profile/guard.h"
#include "profile/hooks.h"
#include "profile/ledger.h"
#include "profile/sampler.h"
#include "profile/samples.h"

/* For a guarded, large or huge block. A small one, had for lack of pages, is left out. */
static inline void record_sample(void *block, size_t size, size_t weight)
{
	if (!chunk_aligned(block) && !guard_owns(block)) {
		if (run_of(block)->kind != RUN_LARGE)
			return;
		run_of(block)->sampled = true;
	}
	sampler_record(block, size, weight);
}

/* Returns the weight that the block had. */
static inline size_t forget_sample(const void *block, const struct block_info *info)
{
	return unlikely(info->sampled || chunk_aligned(block)) ? samples_remove(block) : 0;
}

#endif
