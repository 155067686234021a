// SPDX-License-Identifier: GPL-2.0
/* The judgements that pcmalloc compare and pcmalloc-bench share. */
#include <math.h>

#include "../../tools/measure/busy.h"
#include "../../tools/measure/series.h"
#include "harness.h"

#define TRIALS 2000
/* The 5% of a 95% interval, and three standard errors of a share of TRIALS. */
#define FALSE_CALLS 0.065

#define SERIES(...) \
	(&(struct series){ sizeof((double[]){ __VA_ARGS__ }) / sizeof(double), { __VA_ARGS__ } })

static void check_words(const struct series *ours, const struct series *theirs, const char *start)
{
	const char *words = difference_in_words(series_difference(ours, theirs));

	check(!strncmp(words, start, strlen(start)), "'%s' does not begin with '%s'", words, start);
}

TEST(differences_are_put_into_words)
{
	check_words(SERIES(88, 88, 88), SERIES(100, 100, 100),
		    "12% less (0.88, likely 0.87 to 0.89)");
	check_words(SERIES(149, 150, 151), SERIES(99, 100, 101), "50% more (1.50, likely 1.4");
	check_words(SERIES(300, 301), SERIES(100, 100), "3.0 times as much");
	check_words(SERIES(80, 95, 110), SERIES(90, 100, 115), "too close to call (0.95, likely");
	check_words(SERIES(1, 9), SERIES(2, 8),
		    "too close to call (1.00, in runs that vary widely)");
	check_words(SERIES(1005, 1005), SERIES(1000, 1000), "too close to call");
	check_words(SERIES(1), SERIES(2), "too few runs to call (0.50)");
	check_words(SERIES(99, 100, 101), SERIES(200), "50% less");
	check_words(SERIES(1, 2), &(struct series){ 0 }, "not measured");
}

/* Runs vary by a tenth; with @outliers, one in ten takes twice as long. */
static struct series draw(int runs, double typical, bool outliers)
{
	struct series series = { 0 };

	while (series.count < runs)
		series_add(&series, typical * (0.95 + drand48() / 10) *
					    (outliers && drand48() < 0.1 ? 2 : 1));
	return series;
}

static double share_called(int runs, double ratio, bool outliers)
{
	int called = 0;

	srand48(runs);
	for (int trial = 0; trial < TRIALS; trial++) {
		struct series ours = draw(runs, ratio, outliers), theirs = draw(runs, 1, outliers);

		called += difference_is_clear(series_difference(&ours, &theirs));
	}
	return (double)called / TRIALS;
}

TEST(equals_are_rarely_called_different)
{
	for (int runs = 2; runs < 40; runs += runs / 2)
		for (int outliers = 0; outliers < 2; outliers++)
			check(share_called(runs, 1, outliers) < FALSE_CALLS, "%d runs: %g", runs,
			      share_called(runs, 1, outliers));
}

TEST(real_differences_are_found_and_more_runs_find_smaller_ones)
{
	check(share_called(5, 1.15, false) > 0.95, "%g", share_called(5, 1.15, false));
	check(share_called(60, 1.04, false) > 0.95, "%g", share_called(60, 1.04, false));
}

/*
 * As compare --paired: the machine's speed moves by 30% between rounds, each run by @jitter more, and
 * one run in 20 is held up alone.
 */
static double share_called_in_pairs(double ratio, double jitter)
{
	int called = 0;

	srand48(1);
	for (int trial = 0; trial < TRIALS; trial++) {
		struct series pair[2] = { 0 };
		struct difference difference;

		do {
			double speed = 1 + 0.3 * drand48();

			for (int i = 0; i < 2; i++)
				series_add(&pair[i], speed * (i ? 1 : ratio) *
							     (1 + jitter * drand48()) *
							     (drand48() < 0.05 ? 1.05 : 1));
			difference = series_paired_difference(&pair[0], &pair[1]);
		} while (
			pair[0].count < LEAST_PAIRED_ROUNDS ||
			(pair[0].count < MOST_PAIRED_ROUNDS && !difference_is_settled(difference)));
		called += difference_is_clear(difference);
	}
	return (double)called / TRIALS;
}

TEST(pairs_tell_equals_from_three_percent)
{
	for (int percent = 1; percent <= 5; percent++) {
		double equals = share_called_in_pairs(1, percent / 100.0);
		double planted = share_called_in_pairs(1.03, percent / 100.0);

		check(equals < 0.03 && planted > 0.97, "jitter %d%%: %g and %g", percent, equals,
		      planted);
	}
}

/* A child that is not reaped is not counted as ours. */
TEST(another_programs_work_is_noticed)
{
	cpu_set_t one;
	pid_t other;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	other = fork();
	check(other >= 0, "fork failed");
	if (!other) {
		alarm(10);
		for (;;)
			opaque(NULL);
	}
	busy_watch_start();
	usleep(300000);
	check(busy_warning(busy_watch_stop()), "no warning");
	kill(other, SIGKILL);
	check(!busy_warning(0.05), "a warning about an idle machine");
}
