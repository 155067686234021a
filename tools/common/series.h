/* SPDX-License-Identifier: MIT */
/* Repeated measurements, and whether two sets of them really differ. */
#ifndef COMMON_SERIES_H
#define COMMON_SERIES_H

#include <stdbool.h>
#include <stdio.h>

#define MAX_RUNS 99

/* A metric's values, in the order they were measured. */
struct series {
	int count;
	double values[MAX_RUNS];
};

struct summary {
	double median, min, max;
};

struct difference {
	double ratio; /* of the medians; NAN if either was not measured */
	double noise; /* how far log(ratio) may be off, at 95% confidence; NAN after single runs */
};

/* Ignores NAN, which stands for "not measured". */
void series_add(struct series *series, double value);
/* All NAN for an empty series. */
struct summary series_summary(const struct series *series);
/* The range of the values, as a share of their median. */
double series_spread(const struct series *series);
void series_put_json(FILE *out, const struct series *series);

struct difference series_difference(const struct series *ours, const struct series *theirs);
/* False within the noise, and where the noise is unknown. */
bool difference_is_clear(struct difference difference);
/* "12% less", "2.3 times as much" or "too close to call", then the ratio and its likely range. */
const char *difference_in_words(struct difference difference);

#endif
