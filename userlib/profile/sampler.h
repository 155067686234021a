/* SPDX-License-Identifier: MIT */
/*
 * Chooses the allocations that make up the heap profile:
 *
 *	if (sampler_active() && (weight = sampler_weigh(size))) {
 *		block = one that free will know to be sampled;
 *		sampler_record(block, size, weight);
 *	}
 *
 * and samples_remove() before such a block is freed. Call these with no lock held.
 */
#ifndef PROFILE_SAMPLER_H
#define PROFILE_SAMPLER_H

#include "options/options.h"

#define SAMPLER_DEFAULT_RATE (128 * KiB)

extern __hidden bool sampler_running;
/* Bytes before the next sample. A size that is no larger needs only sampler_pass(). */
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

static inline void sampler_pass(size_t size)
{
	sampler_countdown -= size;
}

/* The bytes that this allocation stands for in the profile, or 0 to leave it out. */
size_t sampler_weigh(size_t size);

void sampler_record(const void *block, size_t size, size_t weight);

/* Follows the options, at start-up and after they change. */
void sampler_configure(void);
/* Called before the option "profile" is turned on, it keeps the samples of the last session. */
void sampler_resume(void);

#endif
