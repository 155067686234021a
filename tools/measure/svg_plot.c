// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>

#include "../common/array.h"
#include "../common/text.h"
#include "svg_plot.h"

/* A line plot's picture, and the edges of the area between its axes. */
#define WIDTH 480
#define HEIGHT 250
#define LEFT 52
#define RIGHT (WIDTH - 14)
#define TOP 12
#define BOTTOM (HEIGHT - 38)
#define TICKS_WANTED 5
/* The scale of a plot of ratios reaches at least this far from 1, so that 1% looks small. */
#define LEAST_RATIO_SHOWN 1.05

struct axis {
	double least, most;
	double from, to; /* where those are drawn */
	bool logarithmic;
};

const char *contender_colour(const struct contenders *contenders, int contender)
{
	static const char *const blues[] = { "#08306b", "#2b7bba", "#9ecae1", "#6a51a3" };
	static const char *const others[] = { "#999999", "#e69f00", "#009e73", "#cc79a7",
					      "#d55e00", "#c9bd1f", "#000000" };
	bool ours = contenders->list[contender].ours;
	size_t earlier = 0;

	for (int i = 0; i < contender; i++)
		earlier += contenders->list[i].ours == ours;
	return ours ? blues[earlier % ARRAY_SIZE(blues)] : others[earlier % ARRAY_SIZE(others)];
}

void svg_plots_begin(FILE *out)
{
	fputs("<div class=\"plots\">\n", out);
}

void svg_plots_end(FILE *out)
{
	fputs("</div>\n", out);
}

static void begin_figure(FILE *out, const char *title)
{
	fputs("<figure><figcaption>", out);
	put_xml_text(out, title, SIZE_MAX);
	fputs("</figcaption>\n", out);
}

/* A value beyond the axis is drawn at its end. */
static double position(const struct axis *axis, double value)
{
	double share = axis->logarithmic ?
			       log(value / axis->least) / log(axis->most / axis->least) :
			       (value - axis->least) / (axis->most - axis->least);

	return axis->from + fmin(fmax(share, 0), 1) * (axis->to - axis->from);
}

static void widen_to(struct axis *axis, double value)
{
	axis->least = fmin(axis->least, value);
	axis->most = fmax(axis->most, value);
}

/* 1, 2 or 5 times a power of ten. */
static double tick_step(const struct axis *axis)
{
	double rough = (axis->most - axis->least) / TICKS_WANTED;
	double power = pow(10, floor(log10(rough)));

	return power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
}

static void put_tick(FILE *out, const struct axis *axis, double value, bool vertical)
{
	double at = position(axis, value);

	if (vertical)
		fprintf(out,
			"<path d=\"M%d %.1fH%d\" stroke=\"#e2e2e2\"/>"
			"<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%g</text>\n",
			LEFT, at, RIGHT, LEFT - 6, at + 4, value);
	else
		fprintf(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n", at,
			BOTTOM + 16,
			value >= 8 * KiB && axis->logarithmic ?
				format_size_word((int64_t)value).text :
				format("%g", value));
}

/* Widens the axis to whole ticks, and draws them. */
static void put_ticks(FILE *out, struct axis *axis, bool vertical)
{
	double step;
	long first, last;

	if (axis->logarithmic) {
		step = axis->most / axis->least > 64 ? 10 : 2;
		first = lround(floor(log(axis->least) / log(step)));
		last = lround(floor(log(axis->most) / log(step))) + 1;
		axis->least = pow(step, (double)first);
		axis->most = pow(step, (double)last);
	} else {
		widen_to(axis, 0);
		widen_to(axis, axis->most == axis->least);
		step = tick_step(axis);
		first = lround(floor(axis->least / step));
		last = lround(ceil(axis->most / step));
		axis->least = (double)first * step;
		axis->most = (double)last * step;
	}
	for (long i = first; i <= last; i++)
		put_tick(out, axis, axis->logarithmic ? pow(step, (double)i) : (double)i * step,
			 vertical);
}

static void put_sweep_ticks(FILE *out, const struct line_plot *plot, struct axis *x)
{
	const struct curve *longest = plot->curves;

	x->least /= 1.15;
	x->most *= 1.15;
	for (int i = 0; i < plot->contenders->count; i++)
		if (plot->curves[i].count > longest->count)
			longest = &plot->curves[i];
	for (size_t i = 0; i < longest->count; i++)
		put_tick(out, x, longest->points[i].x, false);
}

static const char *curve_colour(const struct line_plot *plot, int curve)
{
	if (!plot->contenders)
		return plot->curves[curve].colour;
	return curve == IDEAL_CURVE ? "#444444" : contender_colour(plot->contenders, curve);
}

static const char *curve_name(const struct line_plot *plot, int curve)
{
	if (!plot->contenders)
		return plot->curves[curve].name;
	return curve == IDEAL_CURVE ? "ideal" : plot->contenders->list[curve].name;
}

static void put_curve(FILE *out, const struct line_plot *plot, int index, const struct axis *x,
		      const struct axis *y)
{
	const struct plot_point *points = plot->curves[index].points;
	const struct plot_point *end = points + plot->curves[index].count;

	fprintf(out, "<g stroke=\"%s\" fill=\"%s\"><polyline fill=\"none\" %s points=\"",
		curve_colour(plot, index), curve_colour(plot, index),
		index == IDEAL_CURVE ? "stroke-dasharray=\"5 4\"" : "stroke-width=\"2\"");
	for (const struct plot_point *p = points; p < end; p++)
		fprintf(out, "%.1f,%.1f ", position(x, p->x), position(y, p->y));
	fputs("\"/>\n", out);
	for (const struct plot_point *p = points; plot->sweep && index != IDEAL_CURVE && p < end;
	     p++)
		fprintf(out,
			"<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\"><title>%.4g</title></circle>"
			"<path d=\"M%.1f %.1fh-3h6h-3V%.1fh-3h6\" fill=\"none\"/>\n",
			position(x, p->x), position(y, p->y), p->y, position(x, p->x),
			position(y, p->low), position(y, p->high));
	fputs("</g>\n", out);
}

static void put_legend(FILE *out, const struct line_plot *plot)
{
	fputs("<div class=\"legend\">", out);
	for (int i = 0; i <= IDEAL_CURVE; i++) {
		if (!plot->curves[i].count)
			continue;
		fprintf(out, "<span><i style=\"color: %s%s\"></i>", curve_colour(plot, i),
			i == IDEAL_CURVE ? "; border-top: 2px dashed" : "");
		put_xml_text(out, curve_name(plot, i), SIZE_MAX);
		fputs("</span>", out);
	}
	fputs("</div>", out);
}

void line_plot_add(struct line_plot *plot, int curve, struct plot_point point)
{
	if (isfinite(point.y) && (!plot->log_y || point.y > 0))
		*append(plot->curves[curve].points, plot->curves[curve].count) = point;
}

void svg_line_plot(FILE *out, struct line_plot *plot)
{
	struct axis x = { INFINITY, -INFINITY, LEFT, RIGHT, plot->sweep };
	struct axis y = { INFINITY, -INFINITY, BOTTOM, TOP, plot->log_y };

	for (const struct curve *curve = plot->curves; curve <= &plot->curves[IDEAL_CURVE];
	     curve++) {
		for (size_t i = 0; i < curve->count; i++) {
			widen_to(&x, curve->points[i].x);
			widen_to(&y, curve->points[i].y);
			widen_to(&y, fmax(curve->points[i].high, curve->points[i].y));
		}
	}
	if (isinf(x.least))
		return;
	begin_figure(out, plot->title);
	fprintf(out, "<svg viewBox=\"0 0 %d %d\">\n", WIDTH, HEIGHT);
	put_ticks(out, &y, true);
	if (plot->sweep)
		put_sweep_ticks(out, plot, &x);
	else
		put_ticks(out, &x, false);
	fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
		(LEFT + RIGHT) / 2, HEIGHT - 4, plot->x_label);
	/* Curves are drawn last to first, so that pcmalloc's lies on top. */
	for (int i = IDEAL_CURVE; i >= 0; i--)
		if (plot->curves[i].count)
			put_curve(out, plot, i, &x, &y);
	fputs("</svg>\n", out);
	put_legend(out, plot);
	fputs("</figure>\n", out);
	for (int i = 0; i <= IDEAL_CURVE; i++)
		free(plot->curves[i].points);
}

void svg_plot_memory_over_time(FILE *out, const struct comparison *comparison)
{
	struct line_plot plot = {
		.contenders = comparison->contenders,
		.title = "Memory over time in one run: PSS, in MiB",
		.x_label = "seconds",
	};

	for (int i = 0; i < comparison->contenders->count; i++) {
		const struct trace *trace = &comparison->results[i].trace;

		/* A trace begins with (0, 0), so a single point means no samples. */
		for (int p = 0; trace->count > 1 && p < trace->count; p++)
			line_plot_add(&plot, i,
				      (struct plot_point){ .x = trace->points[p].seconds,
							   .y = trace->points[p].bytes / MiB });
	}
	svg_line_plot(out, &plot);
}

/* A very wide interval is cut to the axis, so that the others stay readable, and is drawn dotted. */
static bool is_clipped(struct difference difference)
{
	return difference.noise > USELESS_NOISE;
}

static void put_interval(FILE *out, const struct axis *axis, struct difference difference,
			 const char *colour)
{
	fprintf(out,
		"<svg height=\"22\"><line x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"22\" stroke=\"#999\"/>",
		position(axis, 1), position(axis, 1));
	if (!isnan(difference.noise))
		fprintf(out,
			"<line x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"11\" y2=\"11\" stroke=\"%s\" "
			"stroke-width=\"3\"%s/>",
			position(axis, difference_low(difference)),
			position(axis, difference_high(difference)), colour,
			is_clipped(difference) ? " stroke-dasharray=\"3\"" : "");
	fprintf(out, "<circle cx=\"%.1f%%\" cy=\"11\" r=\"4.5\" fill=\"%s\"/></svg><span>%.2f",
		position(axis, difference.ratio), colour, difference.ratio);
	if (!isnan(difference.noise))
		fprintf(out, " (%.2f to %.2f)", difference_low(difference),
			difference_high(difference));
	fputs("</span>\n", out);
}

void svg_plot_ratios(FILE *out, const struct comparison *comparison, int metric, int against)
{
	static const char *const directions[] = {
		[LOWER_IS_BETTER] = "; lower is better",
		[HIGHER_IS_BETTER] = "; higher is better",
		[NEITHER_IS_BETTER] = "",
	};
	struct axis axis = { 1 / LEAST_RATIO_SHOWN, LEAST_RATIO_SHOWN, 0, 100, true };
	const struct contenders *contenders = comparison->contenders;
	struct difference differences[MAX_CONTENDERS];
	int drawable = 0;

	for (int i = 0; i < contenders->count; i++) {
		differences[i] = comparison_difference(comparison, i, against, metric);
		if (i == against)
			differences[i].noise = NAN;
		drawable += !isnan(differences[i].ratio);
		widen_to(&axis, differences[i].ratio);
		if (!isnan(differences[i].noise) && !is_clipped(differences[i])) {
			widen_to(&axis, difference_low(differences[i]));
			widen_to(&axis, difference_high(differences[i]));
		}
	}
	if (drawable < 2)
		return;
	begin_figure(out, format("%s, over that of %s%s", comparison->metrics[metric].label,
				 contenders->list[against].name,
				 directions[comparison->metrics[metric].direction]));
	fputs("<div class=\"intervals\">\n", out);
	for (int i = 0; i < contenders->count; i++) {
		if (isnan(differences[i].ratio))
			continue;
		fputs("<span>", out);
		put_xml_text(out, contenders->list[i].name, SIZE_MAX);
		fputs("</span>", out);
		put_interval(out, &axis, differences[i], contender_colour(contenders, i));
	}
	fputs("</div></figure>\n", out);
}
