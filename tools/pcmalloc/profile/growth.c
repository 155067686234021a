// SPDX-License-Identifier: MIT
/*
 * Tells leaks from caches. A slope will not do. Sampling sees only new blocks, so a full cache
 * seems to grow until it has turned over, and after that its estimate wanders by more than a slow
 * leak gains. What marks a leak is that it gains in both halves of the time, does not level off,
 * and never falls back by much. A cache that turns over slowly passes all that, but it gives itself
 * away by gaining more than the whole heap does.
 */
#include <math.h>

#include "profile.h"
#include "profile/sampler.h"

/* Snapshots are read off at even steps: a warm-up, as every stack starts at zero, and two halves. */
#define WARM_UP_STEPS 8
#define HALF_STEPS 16
#define MIDDLE_STEP (WARM_UP_STEPS + HALF_STEPS)
#define STEPS (MIDDLE_STEP + HALF_STEPS)
/* A wandering estimate seldom gains this many times its deepest fall. */
#define GAIN_PER_FALL 3
/* A stack is levelling off if it gained this many times more in the first half than the second. */
#define SLOWING_FACTOR 3
/* What one sample weighs by default. A few more or less in either half are chance. */
#define SAMPLE_BYTES SAMPLER_DEFAULT_RATE
/* The estimate of a true gain is seldom above this many times the gain, and a few samples. */
#define ERROR_FACTOR 2
#define ERROR_BYTES (2.0 * SAMPLE_BYTES)
/* Fewer samples than this in the warm-up are not worth a mention. */
#define BURST_MIN (16.0 * SAMPLE_BYTES)
/* A mere warning takes less certainty: this many standard deviations of the estimate. */
#define WARNING_DEVIATIONS 2

struct series {
	struct profile_counts live[STEPS + 1];
	double heap_range; /* from its least to its most, after the warm-up */
	double heap_warm_up; /* what it gained in that; 0 if unknown */
};

struct trend {
	struct profile_counts gain;
	double late; /* bytes gained in the second half */
	double fall; /* the deepest, from any earlier high */
	enum doubt doubt;
};

static void add_share(struct series *series, const struct share *share)
{
	const struct origin *origin = share->origin;
	size_t at = origin->first_snapshot, last = origin->snapshot_count - 1;
	const struct moment *moments = origin->moments;
	u64 start = moments[at].time, span = moments[last].time - start;
	u64 least = UINT64_MAX, most = 0, first_heap = moments[at].heap_bytes;

	for (size_t step = 0; step <= STEPS; step++) {
		while (at < last && (moments[at + 1].time - start) * STEPS <= span * step)
			at++;
		profile_counts_add(&series->live[step], share_at(share, at));
		if (step == WARM_UP_STEPS && first_heap)
			series->heap_warm_up +=
				(double)sub_or_zero(moments[at].heap_bytes, first_heap);
		if (step >= WARM_UP_STEPS) {
			least = min_size(least, moments[at].heap_bytes);
			most = max_size(most, moments[at].heap_bytes);
		}
	}
	series->heap_range += least ? (double)(most - least) : INFINITY;
}

static bool is_steady(double early, double late, double fall)
{
	return early > 0 && late > fall && early + late > GAIN_PER_FALL * fall &&
	       late - fall + sqrt(early * SAMPLE_BYTES) > early / SLOWING_FACTOR;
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
	if (early + trend.late > ERROR_FACTOR * series->heap_range + ERROR_BYTES)
		trend.doubt = DOUBT_HEAP_GREW_LESS;
	else if (!is_steady(early, trend.late, trend.fall))
		trend.doubt = DOUBT_UNSTEADY;
	return trend;
}

static struct trend trend_of_share(const struct share *share)
{
	struct series own = { 0 };

	add_share(&own, share);
	return trend_of(&own);
}

/* What the stack gained, on average, in the processes where it only replaced older blocks. */
static double usual_turnover(const struct sample *sample)
{
	double sum = 0, count = 0;

	for (size_t i = 0; i < sample->share_count; i++) {
		struct trend trend = trend_of_share(&sample->shares[i]);

		if (trend.doubt == DOUBT_HEAP_GREW_LESS) {
			sum += (double)trend.gain.bytes;
			count++;
		}
	}
	return sum / fmax(count, 1);
}

/*
 * Sets each share's gain, and returns the sum of the trends that are free of doubt. The heap of a
 * worker that leaks grows enough to cover for its cache, so the other workers have to expose that.
 */
static struct trend judge_shares(struct sample *sample, const struct trend *whole)
{
	double turnover = whole->doubt == DOUBT_HEAP_GREW_LESS ? usual_turnover(sample) : 0;
	struct trend steady = { 0 };

	for (size_t i = 0; i < sample->share_count; i++) {
		struct share *share = &sample->shares[i];
		struct trend trend = trend_of_share(share);

		if (!trend.doubt && (double)trend.gain.bytes < ERROR_FACTOR * turnover)
			trend.doubt = DOUBT_HEAP_GREW_LESS;
		share->live =
			trend.doubt && whole->doubt ? (struct profile_counts){ 0, 0 } : trend.gain;
		share->allocated = share->live;
		if (!trend.doubt) {
			profile_counts_add(&steady.gain, trend.gain);
			steady.fall += trend.fall;
		}
	}
	return steady;
}

/* What came in the warm-up is no leak by the rules above, but may be where the memory went. */
static void count_early_burst(struct trend *trend, const struct series *series)
{
	struct profile_counts first = series->live[0], last = series->live[STEPS];
	double burst = (double)(last.bytes - first.bytes - trend->gain.bytes);

	if (!trend->doubt || burst < fmax((double)trend->gain.bytes, BURST_MIN) ||
	    burst > ERROR_FACTOR * series->heap_warm_up)
		return;
	trend->gain =
		(struct profile_counts){ last.objects - first.objects, last.bytes - first.bytes };
	trend->doubt = DOUBT_UNSTEADY;
}

/* One worker's leak can drown in the noise of all, and a leak in all may not show in any one. */
void profile_measure_growth(struct sample *sample)
{
	struct series all = { 0 };
	struct trend trend, steady;

	for (size_t i = 0; i < sample->share_count; i++)
		add_share(&all, &sample->shares[i]);
	trend = trend_of(&all);
	steady = judge_shares(sample, &trend);
	if (trend.doubt && steady.gain.bytes)
		trend = steady;
	count_early_burst(&trend, &all);
	sample->doubt = trend.doubt;
	sample->allocated = sample->live = trend.gain;
	/* Of two stacks that gained alike, the one that never frees is the likelier leak. */
	sample->rank = (int64_t)((trend.doubt ? trend.late : (double)trend.gain.bytes) -
				 GAIN_PER_FALL * trend.fall);
}

bool profile_is_turning_over(const struct profile *profile)
{
	double gain = (double)profile->live.bytes;
	struct series heaps = { 0 };

	if (profile->kind != PROFILE_GROWTH || gain <= 0)
		return false;
	/* Such stacks are sorted last. */
	if (profile->samples[profile->sample_count - 1]->doubt == DOUBT_HEAP_GREW_LESS)
		return true;
	for (struct origin *origin = profile->origins; origin; origin = origin->older)
		if (!origin->dropped)
			add_share(&heaps, &(struct share){ .origin = origin });
	return gain > heaps.heap_range + WARNING_DEVIATIONS * sqrt(gain * SAMPLE_BYTES);
}

int64_t profile_hourly_growth(const struct profile *profile, int64_t gain)
{
	double hours = (double)profile->duration_ms / 3600e3 * (STEPS - WARM_UP_STEPS) / STEPS;

	return (int64_t)fmin((double)gain / hours, 0x1p62);
}
