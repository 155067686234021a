/* SPDX-License-Identifier: MIT */
/* The plots of an HTML report. They go between svg_plots_begin() and svg_plots_end(). */
#ifndef MEASURE_SVG_PLOT_H
#define MEASURE_SVG_PLOT_H

#include "comparison.h"

struct plot_point {
	double x, y;
	double low, high; /* of its whisker, in a sweep */
};

/* The curve for no contender in particular: the ideal, which is dashed. */
#define IDEAL_CURVE MAX_CONTENDERS

struct line_plot {
	const struct contenders *contenders;
	const char *title, *x_label;
	bool sweep; /* x is logarithmic, with a tick and a whisker at each point */
	bool log_y;
	struct curve {
		struct plot_point *points;
		size_t count;
		const char *name, *colour; /* in a plot without contenders */
	} curves[IDEAL_CURVE + 1]; /* by contender */
};

/* Blues for pcmalloc, and for its peers colours that the colour-blind can tell apart. */
const char *contender_colour(const struct contenders *contenders, int contender);

void svg_plots_begin(FILE *out);
void svg_plots_end(FILE *out);
/* Ignores a point that cannot be drawn, such as one that was not measured. */
void line_plot_add(struct line_plot *plot, int curve, struct plot_point point);
/* Draws nothing if there are no points. Frees them. */
void svg_line_plot(FILE *out, struct line_plot *plot);
/* Each contender's ratio to the contender @against, with its 95% interval. */
void svg_plot_ratios(FILE *out, const struct comparison *comparison, int metric, int against);
void svg_plot_memory_over_time(FILE *out, const struct comparison *comparison);

#endif
