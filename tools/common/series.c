// SPDX-License-Identifier: MIT
/*
 * Two series differ if Welch's t-test says so of their logarithms. The ratio that is reported is
 * that of the medians, so its distance from the ratio of the means counts as noise too.
 */
#include <math.h>
#include <stdlib.h>

#include "series.h"
#include "text.h"

/* Where a library happens to lie in memory moves a figure by this much, in every run alike. */
#define LEAST_NOISE 0.01
/* A range from half the ratio to twice it says nothing. */
#define USELESS_NOISE M_LN2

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

void series_put_json(FILE *out, const struct series *series)
{
	struct summary summary = series_summary(series);

	fprintf(out, "{\"median\": %.12g, \"min\": %.12g, \"max\": %.12g, \"runs\": [",
		summary.median, summary.min, summary.max);
	for (int i = 0; i < series->count; i++)
		fprintf(out, "%s%.12g", i ? ", " : "", series->values[i]);
	fputs("]}", out);
}

/* Of a series' logarithms. */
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

struct difference series_difference(const struct series *ours, const struct series *theirs)
{
	double ratio = series_summary(ours).median / series_summary(theirs).median, noise;
	struct moments a = moments_of(ours), b = moments_of(theirs);

	if (!isfinite(log(ratio)))
		return (struct difference){ NAN, NAN };
	noise = margin_of_error(a, b) + fabs(log(ratio) - (a.mean - b.mean));
	return (struct difference){ ratio, noise < LEAST_NOISE ? LEAST_NOISE : noise };
}

bool difference_is_clear(struct difference difference)
{
	return fabs(log(difference.ratio)) > difference.noise;
}

const char *difference_in_words(struct difference difference)
{
	double ratio = difference.ratio;
	const char *range = format("%.2f, likely %.2f to %.2f", ratio,
				   ratio / exp(difference.noise), ratio * exp(difference.noise));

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
