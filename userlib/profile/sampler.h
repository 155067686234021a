/* SPDX-License-Identifier: MIT */
/*
 * Chooses the allocations that are guarded, and those that make up the heap profile:
 *
 *	if (sampler_profiling() && (weight = sampler_weigh(size))) {
 *		block = one that free will know to be sampled;
 *		sampler_record(block, size, weight, 0);
 *	}
 *
 * and samples_remove() before such a block is freed. Call these with no lock held.
 */
#ifndef PROFILE_SAMPLER_H
#define PROFILE_SAMPLER_H

#include <time.h>

#include "options/options.h"

#define SAMPLER_DEFAULT_RATE (128 * KiB)
/* Long enough for a command on a swamped machine to get its turn. */
#define HEARTBEAT_TIMEOUT_MS 5000

extern __hidden bool sampler_running, sampler_profiles;
/* Bytes before the next mark of either kind. A smaller size needs only sampler_pass(). */
extern __hidden __tls size_t sampler_countdown;

static inline bool sampler_wanted(const struct options *values)
{
	return READ_ONCE(values->profile) || READ_ONCE(values->profile_interval) ||
	       READ_ONCE(values->profile_peak) || READ_ONCE(values->profile_leaks);
}

/* For the profile, for guarding, or for both. */
static inline bool sampler_active(void)
{
	return READ_ONCE(sampler_running);
}

static inline bool sampler_profiling(void)
{
	return READ_ONCE(sampler_profiles);
}

static inline void sampler_pass(size_t size)
{
	sampler_countdown -= size;
}

/* The bytes that this allocation stands for in the profile, or 0 to leave it out. */
size_t sampler_weigh(size_t size);

/* @carried is the weight that a resized block had already. It is live, but not allocated anew. */
void sampler_record(const void *block, size_t size, size_t weight, size_t carried);

/* At a guard mark, @at_mark decides, and stores the bytes until the next one. */
bool sampler_picks_for_guard(size_t size, bool (*at_mark)(size_t *distance));

/* Less than @bound, or 0. For a thread that has come to a mark. */
u64 sampler_random(u64 bound);
/* In nanoseconds, without a system call. */
u64 sampler_clock(clockid_t clock);

/* Follows the options, at start-up and after they change. */
void sampler_configure(void);
/* Clears a heartbeat that has stopped, and returns true if it did. One thread at a time. */
bool sampler_expire_heartbeat(u64 now_ms);
/* Called before the option "profile" is turned on, it keeps the samples of the last session. */
void sampler_resume(void);

#endif
