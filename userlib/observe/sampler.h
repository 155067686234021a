/* SPDX-License-Identifier: MIT */
/*
 * Chooses the allocations that make up the heap profile:
 *
 *	if (sampler_active() && sampler_due(size) && (weight = sampler_weigh(size))) {
 *		block = one that free will know to be sampled;
 *		sampler_record(block, size, weight, caller);
 *	}
 *
 * and samples_remove() before such a block is freed. Call these with no lock held.
 */
#ifndef OBSERVE_SAMPLER_H
#define OBSERVE_SAMPLER_H

#include "base/options.h"

extern __hidden bool sampler_running;
extern __hidden __tls size_t sampler_countdown;

static inline bool sampler_wanted(const struct options *values)
{
	return READ_ONCE(values->profile) || READ_ONCE(values->profile_interval) ||
	       READ_ONCE(values->profile_peak) || READ_ONCE(values->profile_leaks);
}

static inline bool sampler_active(void)
{
	return READ_ONCE(sampler_running);
}

/* If this returns true, sampler_weigh() must follow. */
static inline bool sampler_due(size_t size)
{
	return __builtin_sub_overflow(sampler_countdown, size, &sampler_countdown);
}

/* The bytes that this allocation stands for in the profile, or 0 to leave it out. */
size_t sampler_weigh(size_t size);

/* @caller is the return address in the program: its stack starts there. */
void sampler_record(const void *block, size_t size, size_t weight, const void *caller);

/* Follows the options, at start-up and after they change. */
void sampler_configure(void);

#endif
