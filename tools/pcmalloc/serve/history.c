// SPDX-License-Identifier: MIT
#include "../../measure/svg_plot.h"
#include "../commands.h"
#include "history.h"

#define MINUTE_MS 60000.0

static const struct {
	u64 step_ms;
	double unit_ms;
	const char *title, *x_label;
} spans[HISTORY_SPANS] = {
	[HISTORY_RECENT] = { 1000, MINUTE_MS, "The last minutes, in MiB", "minutes" },
	[HISTORY_DAY] = { 120000, 60 * MINUTE_MS, "The last day, in MiB", "hours" },
};

enum {
	CURVE_MEMORY,
	CURVE_ALLOCATED,
	CURVE_CGROUP,
	CURVE_LIMIT = IDEAL_CURVE /* which is dashed */
};

void history_add(struct history *history, u64 time_ms, struct usage usage)
{
	history->first_ms = history->first_ms ?: time_ms;
	history->latest = usage;
	for (enum history_span span = 0; span < HISTORY_SPANS; span++) {
		u64 step = time_ms / spans[span].step_ms;
		struct history_point *point = &history->rings[span][step % HISTORY_POINTS];
		struct usage highest = usage;

		if (point->time_ms / spans[span].step_ms == step) {
			highest.memory = max_size(usage.memory, point->usage.memory);
			highest.allocated = max_size(usage.allocated, point->usage.allocated);
			highest.cgroup = max_size(usage.cgroup, point->usage.cgroup);
		}
		*point = (struct history_point){ time_ms, highest };
	}
}

static void add_point(struct line_plot *plot, int curve, double x, u64 bytes)
{
	line_plot_add(plot, curve, (struct plot_point){ .x = x, .y = (double)bytes / MiB });
}

static void plot_span(const struct history *history, enum history_span span, u64 time_ms, FILE *out)
{
	u64 last = time_ms / spans[span].step_ms;
	struct line_plot plot = {
		.title = spans[span].title,
		.x_label = spans[span].x_label,
		.curves[CURVE_MEMORY] = { .name = "in RAM", .colour = "#08306b" },
		.curves[CURVE_ALLOCATED] = { .name = "allocated", .colour = "#e69f00" },
		.curves[CURVE_CGROUP] = { .name = "whole cgroup", .colour = "#009e73" },
		.curves[CURVE_LIMIT] = { .name = "limit", .colour = "#c00000" },
	};

	for (u64 step = sub_or_zero(last, HISTORY_POINTS - 1); step <= last; step++) {
		struct history_point point = history->rings[span][step % HISTORY_POINTS];
		double x = -(double)sub_or_zero(time_ms, point.time_ms) / spans[span].unit_ms;

		if (!point.time_ms || point.time_ms / spans[span].step_ms != step)
			continue;
		add_point(&plot, CURVE_MEMORY, x, point.usage.memory);
		add_point(&plot, CURVE_ALLOCATED, x, point.usage.allocated);
		if (point.usage.cgroup)
			add_point(&plot, CURVE_CGROUP, x, point.usage.cgroup);
		if (point.usage.limit)
			add_point(&plot, CURVE_LIMIT, x, point.usage.limit);
	}
	svg_line_plot(out, &plot);
}

void history_plot(const struct history *history, u64 time_ms, FILE *out)
{
	svg_plots_begin(out);
	plot_span(history, HISTORY_RECENT, time_ms, out);
	if (sub_or_zero(time_ms, history->first_ms) >
	    HISTORY_POINTS * spans[HISTORY_RECENT].step_ms)
		plot_span(history, HISTORY_DAY, time_ms, out);
	svg_plots_end(out);
}
