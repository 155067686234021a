// SPDX-License-Identifier: MIT
/*
 * Tells leaks from caches. A slope will not do. Sampling sees only new blocks, so a full cache
 * seems to grow until it has turned over, and after that its estimate wanders by more than a slow
 * leak gains. What marks a leak is that it gains in both halves of the time, does not level off,
 * and never falls back by much.
 */
#include <math.h>

#include "profile.h"

/* Snapshots are read off at this many even steps. */
#define STEPS 40
/* Left out, because every stack grows from nothing when sampling starts. */
#define WARM_UP_STEPS (STEPS / 5)
#define MIDDLE_STEP ((WARM_UP_STEPS + STEPS) / 2)
/* A wandering estimate seldom gains this many times its deepest fall. */
#define GAIN_PER_FALL 3
/* A stack is levelling off if it gained this many times more in the first half than the second. */
#define SLOWING_FACTOR 3
/* What one sample weighs by default. A few more or less in either half are chance. */
#define SAMPLE_BYTES (128 * KiB)

struct series {
	struct profile_counts live[STEPS + 1];
};

struct trend {
	struct profile_counts gain;
	double late; /* bytes gained in the second half */
	double fall; /* the deepest, from any earlier high */
	bool steady;
};

static void add_share(struct series *series, const struct share *share)
{
	const struct origin *origin = share->origin;
	size_t at = origin->first_snapshot, last = origin->snapshot_count - 1;
	u64 start = origin->times[at], span = origin->times[last] - start;

	for (size_t step = 0; step <= STEPS; step++) {
		while (at < last && (origin->times[at + 1] - start) * STEPS <= span * step)
			at++;
		profile_counts_add(&series->live[step], share_at(share, at));
	}
}

static struct trend trend_of(const struct series *series)
{
	struct profile_counts first = series->live[WARM_UP_STEPS], last = series->live[STEPS];
	double middle = (double)series->live[MIDDLE_STEP].bytes, high = 0;
	double early = middle - (double)first.bytes;
	struct trend trend = { .gain = { last.objects - first.objects, last.bytes - first.bytes },
			       .late = (double)last.bytes - middle };

	for (size_t step = WARM_UP_STEPS; step <= STEPS; step++) {
		high = fmax(high, (double)series->live[step].bytes);
		trend.fall = fmax(trend.fall, high - (double)series->live[step].bytes);
	}
	trend.steady = early > 0 && trend.late > trend.fall &&
		       early + trend.late > GAIN_PER_FALL * trend.fall &&
		       trend.late - trend.fall + sqrt(early * SAMPLE_BYTES) > early / SLOWING_FACTOR;
	return trend;
}

/* One worker's leak can drown in the noise of all, and a leak in all may not show in any one. */
void profile_measure_growth(struct sample *sample)
{
	struct profile_counts steady_gain = { 0 };
	struct series all = { 0 };
	struct trend whole;

	for (size_t i = 0; i < sample->share_count; i++)
		add_share(&all, &sample->shares[i]);
	whole = trend_of(&all);
	for (size_t i = 0; i < sample->share_count; i++) {
		struct share *share = &sample->shares[i];
		struct series own = { 0 };
		struct trend trend;

		add_share(&own, share);
		trend = trend_of(&own);
		share->live = trend.steady || whole.steady ? trend.gain :
							     (struct profile_counts){ 0, 0 };
		share->allocated = share->live;
		if (trend.steady)
			profile_counts_add(&steady_gain, trend.gain);
	}
	sample->unsteady = !whole.steady && !steady_gain.bytes;
	sample->live = whole.steady || sample->unsteady ? whole.gain : steady_gain;
	sample->allocated = sample->live;
	sample->rank = sample->unsteady ? (int64_t)(whole.late - GAIN_PER_FALL * whole.fall) :
					  sample->live.bytes;
}

int64_t profile_hourly_growth(const struct profile *profile, int64_t gain)
{
	double hours = (double)profile->duration_ms / 3600e3 * (STEPS - WARM_UP_STEPS) / STEPS;

	return (int64_t)fmin((double)gain / hours, 0x1p62);
}
