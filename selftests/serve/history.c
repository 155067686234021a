// SPDX-License-Identifier: GPL-2.0
/* The page's history on a made-up clock, with the plots caught before they are drawn. */
#include "../../tools/pcmalloc/serve/history.c" /* NOLINT(bugprone-suspicious-include) */

#undef fail
#include "harness.h"

#define HOUR_MS 3600000UL

static struct history history;
static struct line_plot plots[HISTORY_SPANS];
static size_t plot_count;

void svg_plots_begin(FILE *out __maybe_unused)
{
	plot_count = 0;
}

void svg_plots_end(FILE *out __maybe_unused)
{
}

void line_plot_add(struct line_plot *plot, int curve, struct plot_point point)
{
	*append(plot->curves[curve].points, plot->curves[curve].count) = point;
}

void svg_line_plot(FILE *out __maybe_unused, struct line_plot *plot)
{
	plots[plot_count++] = *plot;
}

static double highest(const struct curve *curve)
{
	double most = 0;

	for (size_t i = 0; i < curve->count; i++)
		most = curve->points[i].y > most ? curve->points[i].y : most;
	return most;
}

/* Adds a reading of 1 MiB every 7 seconds, so that most steps of the recent span stay empty. */
static u64 pass(u64 time_ms, u64 duration_ms)
{
	for (u64 end = time_ms + duration_ms; time_ms < end; time_ms += 7000)
		history_add(&history, time_ms, (struct usage){ .memory = MiB });
	history_plot(&history, time_ms, NULL);
	return time_ms;
}

TEST(a_peak_of_one_reading_shows_for_a_day)
{
	u64 time_ms = pass(HOUR_MS, 60000);
	const struct curve *recent = &plots[HISTORY_RECENT].curves[CURVE_MEMORY];
	const struct curve *day = &plots[HISTORY_DAY].curves[CURVE_MEMORY];

	check(plot_count == 1, "the day is plotted after a minute");
	check(!plots[HISTORY_RECENT].curves[CURVE_LIMIT].count, "no limit is drawn as one");
	history_add(&history, time_ms, (struct usage){ .memory = 100 * MiB });
	time_ms = pass(time_ms + 1000, 11 * 60000UL);
	check(highest(recent) == 100, "the peak is not among the last 12 minutes");
	time_ms = pass(time_ms, 2 * 60000UL);
	check(highest(recent) == 1 && recent->points[0].x >= -12, "an old point came round again");
	time_ms = pass(time_ms, 23 * HOUR_MS);
	check(plot_count == 2 && highest(day) == 100, "the day has lost the peak");
	pass(time_ms, HOUR_MS);
	check(highest(day) == 1, "the peak is older than a day");
}
