/* SPDX-License-Identifier: MIT */
/* Repeated measurements, and whether two sets of them really differ. */
#ifndef MEASURE_SERIES_H
#define MEASURE_SERIES_H

#include <math.h>

#include "../common/json.h"

#define MAX_RUNS 99
/* The floor of an interval's width: code layout alone biases every run of a library by this much. */
#define LEAST_NOISE 0.01
/* An interval wider than from half the ratio to twice it says only that the runs vary widely. */
#define USELESS_NOISE M_LN2
/* Paired runs stop between these numbers of rounds, once their difference is settled. */
#define LEAST_PAIRED_ROUNDS 7
#define MOST_PAIRED_ROUNDS 30

/* A metric's values, in the order they were measured. */
struct series {
	int count;
	double values[MAX_RUNS];
};

struct summary {
	double median, min, max;
};

struct difference {
	double ratio; /* NAN if either was not measured, or has a value of 0 or less */
	double noise; /* how far log(ratio) may be off, at 95% confidence; NAN after single runs */
};

/* Ignores NAN, which stands for "not measured". */
void series_add(struct series *series, double value);
/* All NAN for an empty series. */
struct summary series_summary(const struct series *series);
/* The range of the values, as a share of their median. */
double series_spread(const struct series *series);
void series_put_json(struct json *json, const char *key, const struct series *series);

/* For independent runs. The ratio is that of the medians. */
struct difference series_difference(const struct series *ours, const struct series *theirs);
/* For series of one length, whose nth values were measured at the same time. */
struct difference series_paired_difference(const struct series *ours, const struct series *theirs);
/* The ends of the 95% interval around the ratio. */
double difference_low(struct difference difference);
double difference_high(struct difference difference);
/* False within the noise, and where the noise is unknown. */
bool difference_is_clear(struct difference difference);
/* Whether @difference needs no more runs: known to LEAST_NOISE and not marginal, or else obvious. */
bool difference_is_settled(struct difference difference);
/* "12% less", "2.3 times as much" or "too close to call", then the ratio and its likely range. */
const char *difference_in_words(struct difference difference);

#endif
