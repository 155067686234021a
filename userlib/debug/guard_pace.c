// SPDX-License-Identifier: MIT
/*
 * A guarded block costs as much as a thousand others, and programs differ a millionfold in how
 * fast they allocate. So the default rate is a share of time, not a number of bytes. Guarding runs
 * up a debt that the clock pays off, and a mark leads to a guarded block only while the debt is
 * small. Each thread spaces its marks so that it comes by often enough to use that allowance.
 */
#include <time.h>

#include "debug/guard_pace.h"
#include "options/options.h"
#include "profile/sampler.h"

#define NS_PER_MS 1000000UL

/* Guarding gets one part in this many of one CPU's time. */
#define TIME_SHARE 100
/* The most debt, which lets a program that works in bursts use the share of its quiet time. */
#define DEBT_MAX (200 * NS_PER_MS)
/* The most that one call is charged: a longer one was preempted or stopped. */
#define COST_MAX NS_PER_MS
/* The page fault on a guarded block's first use, which comes too late to be timed. */
#define FAULT_COST_NS 1000

/* Marks aim to be this far apart, so that reading the clock at each costs next to nothing. */
#define MARK_PERIOD NS_PER_MS
#define SPACING_MIN 16
#define SPACING_MAX (64 * MiB)
/* A thread that allocates slowly must not wait out the spacing of one that is fast. */
#define FIRST_SPACING_MAX (64 * KiB)

/*
 * A mark falls on a byte, and so mostly in long blocks, but short ones have as many bugs. So the
 * guarded block is one of the next few, at random: one for each so many bytes of the spacing.
 */
#define BYTES_PER_CANDIDATE 64
#define CANDIDATES_MAX 64

static __tls struct {
	u64 marked_at;
	u32 spacing;
	u32 candidates; /* up to and including the chosen one */
} thread;

/* When the debt will be gone. Racing threads may lose an update, which only forgives a little. */
static u64 paid_off_at;
/* A new thread starts from another's spacing, or a short one would spend its life finding one. */
static u32 first_spacing;

u64 guard_pace_now(void)
{
	return sampler_clock(CLOCK_MONOTONIC);
}

void guard_pace_charge(u64 began, size_t fresh_pages)
{
	u64 now = guard_pace_now();
	u64 cost = min_size(now - began, COST_MAX) + fresh_pages * FAULT_COST_NS;

	if (!option(guard_rate))
		WRITE_ONCE(paid_off_at, max_size(READ_ONCE(paid_off_at), now) + cost * TIME_SHARE);
}

static size_t next_spacing(size_t spacing, u64 debt, u64 since_mark)
{
	if (debt < DEBT_MAX / 2)
		return spacing / max_size(2, since_mark / MARK_PERIOD);
	return since_mark > MARK_PERIOD ? spacing / 2 : spacing * 2;
}

/* Returns whether this mark may lead to a block. A thread's first falls on no random byte. */
static bool adjust_spacing(void)
{
	u64 now = guard_pace_now(), debt = sub_or_zero(READ_ONCE(paid_off_at), now);
	size_t spacing = READ_ONCE(first_spacing);
	bool first = !thread.spacing;

	if (!first)
		spacing = next_spacing(thread.spacing, debt, now - thread.marked_at);
	else if (debt < DEBT_MAX / 2)
		spacing /= 2;
	thread.spacing = min_size(max_size(spacing, SPACING_MIN), SPACING_MAX);
	thread.marked_at = now;
	spacing = min_size(thread.spacing, FIRST_SPACING_MAX);
	if (spacing != READ_ONCE(first_spacing))
		WRITE_ONCE(first_spacing, spacing);
	return !first && debt < DEBT_MAX;
}

static bool at_default_mark(size_t *distance)
{
	bool chosen;

	if (!thread.candidates && adjust_spacing())
		thread.candidates =
			1 + sampler_random(
				    min_size(thread.spacing / BYTES_PER_CANDIDATE, CANDIDATES_MAX));
	chosen = thread.candidates && !--thread.candidates;
	*distance = thread.candidates ? 0 : sampler_random(2 * (size_t)thread.spacing);
	return chosen;
}

bool guard_pace_at_mark(size_t *distance)
{
	size_t rate = option(guard_rate);

	if (!rate)
		return at_default_mark(distance);
	*distance = sampler_random(2 * rate - 1);
	return true;
}
