// SPDX-License-Identifier: MIT
/*
 * Series are compared by t-tests on logarithms, so that a difference is a ratio. Independent runs
 * get Welch's test. Paired runs get a one-sample test on the ratio of each pair, in which whatever
 * slowed both alike cancels out.
 */
#include <math.h>
#include <stdlib.h>

#include "series.h"
#include "../common/text.h"

/* The trimmed mean drops one lowest and one highest ratio for every so many pairs. */
#define PAIRS_PER_TRIMMED 6
/* A difference below this multiple of its noise may vanish with more runs. */
#define MARGINAL_DIFFERENCE 1.6
/* A difference above this multiple of its noise needs no more runs. */
#define OBVIOUS_DIFFERENCE 4

void series_add(struct series *series, double value)
{
	if (!isnan(value))
		series->values[series->count++] = value;
}

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct summary series_summary(const struct series *series)
{
	struct series sorted = *series;
	int count = sorted.count;

	if (!count)
		return (struct summary){ NAN, NAN, NAN };
	qsort(sorted.values, count, sizeof(double), compare_doubles);
	return (struct summary){
		.median = (sorted.values[(count - 1) / 2] + sorted.values[count / 2]) / 2,
		.min = sorted.values[0],
		.max = sorted.values[count - 1],
	};
}

double series_spread(const struct series *series)
{
	struct summary summary = series_summary(series);

	return series->count > 1 ? (summary.max - summary.min) / summary.median : NAN;
}

void series_put_json(struct json *json, const char *key, const struct series *series)
{
	struct summary summary = series_summary(series);

	json_begin_object(json, key);
	json_real(json, "median", "%.12g", summary.median);
	json_real(json, "min", "%.12g", summary.min);
	json_real(json, "max", "%.12g", summary.max);
	json_begin_array(json, "runs");
	for (int i = 0; i < series->count; i++)
		json_real(json, NULL, "%.12g", series->values[i]);
	json_end_array(json);
	json_end_object(json);
}

/* The mean and variance of a series' logarithms. */
struct moments {
	double count, mean, variance;
};

static struct moments moments_of(const struct series *series)
{
	struct moments moments = { .count = series->count };

	for (int i = 0; i < series->count; i++)
		moments.mean += log(series->values[i]) / moments.count;
	for (int i = 0; i < series->count; i++)
		moments.variance += pow(log(series->values[i]) - moments.mean, 2);
	moments.variance /= moments.count - 1;
	return moments;
}

/* Student's t for a two-sided 95% interval, rounded up. */
static double t_quantile(double freedom)
{
	static const double first[] = { 12.71, 4.31, 3.19, 2.78, 2.58, 2.45, 2.37, 2.31, 2.27 };
	size_t whole = (size_t)fmax(freedom + 1e-9, 1);

	return whole <= ARRAY_SIZE(first) ? first[whole - 1] : 1.96 + 2.7 / (double)whole;
}

/* Half the width of the interval around the difference of the means. */
static double margin_of_error(struct moments a, struct moments b)
{
	double of_a = a.variance / a.count, of_b = b.variance / b.count, freedom;

	/* A single run is taken to vary as the other series does. */
	if (a.count == 1 || b.count == 1) {
		struct moments many = a.count == 1 ? b : a;

		return t_quantile(many.count - 1) * sqrt(many.variance * (1 + 1 / many.count));
	}
	if (of_a + of_b == 0)
		return 0;
	freedom = pow(of_a + of_b, 2) / (of_a * of_a / (a.count - 1) + of_b * of_b / (b.count - 1));
	return t_quantile(freedom) * sqrt(of_a + of_b);
}

static bool has_logarithms(const struct series *series)
{
	return series_summary(series).min > 0;
}

/* A @noise of NAN stays so. */
static struct difference with_least_noise(double ratio, double noise)
{
	return (struct difference){ ratio, noise < LEAST_NOISE ? LEAST_NOISE : noise };
}

/* The ratio is of medians but the t-test is of means, so the gap between the two widens the interval. */
struct difference series_difference(const struct series *ours, const struct series *theirs)
{
	double ratio = series_summary(ours).median / series_summary(theirs).median;
	struct moments a = moments_of(ours), b = moments_of(theirs);

	if (!has_logarithms(ours) || !has_logarithms(theirs))
		return (struct difference){ NAN, NAN };
	return with_least_noise(ratio,
				margin_of_error(a, b) + fabs(log(ratio) - (a.mean - b.mean)));
}

/*
 * An interrupt or a stolen time slice falls on one run of a pair alone. So the ratio is a trimmed
 * mean, and its error comes from the winsorized variance (Tukey and McLaughlin's test).
 */
struct difference series_paired_difference(const struct series *ours, const struct series *theirs)
{
	int count = ours->count, cut = count / PAIRS_PER_TRIMMED, kept = count - 2 * cut;
	struct series ratios = { 0 };
	double mean = 0, error;

	if (!has_logarithms(ours) || !has_logarithms(theirs))
		return (struct difference){ NAN, NAN };
	for (int i = 0; i < count; i++)
		series_add(&ratios, ours->values[i] / theirs->values[i]);
	qsort(ratios.values, count, sizeof(double), compare_doubles);
	for (int i = cut; i < count - cut; i++)
		mean += log(ratios.values[i]) / kept;
	for (int i = 0; i < cut; i++) {
		ratios.values[i] = ratios.values[cut];
		ratios.values[count - 1 - i] = ratios.values[count - 1 - cut];
	}
	error = sqrt(moments_of(&ratios).variance * (count - 1) / (kept * (kept - 1)));
	return with_least_noise(exp(mean), t_quantile(kept - 1) * error);
}

double difference_low(struct difference difference)
{
	return difference.ratio / exp(difference.noise);
}

double difference_high(struct difference difference)
{
	return difference.ratio * exp(difference.noise);
}

bool difference_is_clear(struct difference difference)
{
	return fabs(log(difference.ratio)) > difference.noise;
}

/* A marginal difference gets more runs: stopping at the first clear one inflates false positives. */
bool difference_is_settled(struct difference difference)
{
	double size = fabs(log(difference.ratio)) / difference.noise;

	if (size > 1 && size < MARGINAL_DIFFERENCE)
		return false;
	return difference.noise <= LEAST_NOISE || size >= OBVIOUS_DIFFERENCE;
}

const char *difference_in_words(struct difference difference)
{
	double ratio = difference.ratio;
	const char *range = format("%.2f, likely %.2f to %.2f", ratio, difference_low(difference),
				   difference_high(difference));

	if (isnan(ratio))
		return "not measured";
	if (isnan(difference.noise))
		return format("too few runs to call (%.2f)", ratio);
	if (!difference_is_clear(difference) && difference.noise > USELESS_NOISE)
		return format("too close to call (%.2f, in runs that vary widely)", ratio);
	if (!difference_is_clear(difference))
		return format("too close to call (%s)", range);
	if (ratio >= 2)
		return format("%.1f times as much (%s)", ratio, range);
	return format("%.0f%% %s (%s)", fabs(ratio - 1) * 100, ratio < 1 ? "less" : "more", range);
}
