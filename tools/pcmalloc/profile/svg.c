// SPDX-License-Identifier: MIT
/* A flame graph in one file, with no script: a box's title is what a browser shows over it. */
#include "formats.h"

/* In pixels. */
#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 17
#define HEADING_HEIGHT 76
#define PADDING 3
#define LETTER_WIDTH 7.3 /* of 12-pixel monospace */
#define BOX_WIDTH_MIN 0.3

struct drawn_stack {
	const char **functions; /* outermost first, then NULL */
	int64_t weight;
};

struct canvas {
	const struct profile *profile;
	FILE *out; /* NULL while the rows are only being counted */
	double total;
	size_t rows;
};

static double width_of(const struct canvas *canvas, double weight)
{
	return weight / canvas->total * (WIDTH - 2 * MARGIN);
}

static void put_label(const char *function, double x, size_t y, double width, FILE *out)
{
	size_t room = (size_t)(width > 2 * PADDING ? (width - 2 * PADDING) / LETTER_WIDTH : 0);
	char *label = shorten_function(function);
	bool cut = strlen(label) > room;

	if (room > strlen("..")) {
		fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + PADDING, y + ROW_HEIGHT - 5);
		put_xml_text(out, label, cut ? room - strlen("..") : room);
		fprintf(out, "%s</text>", cut ? ".." : "");
	}
	free(label);
}

static void put_box(const struct canvas *canvas, const char *function, size_t row, double x,
		    double weight)
{
	size_t y = HEADING_HEIGHT + (canvas->rows - 1 - row) * ROW_HEIGHT;
	double width = width_of(canvas, weight);
	char *amount = profile_amount(canvas->profile, weight, canvas->profile->by_calls);
	FILE *out = canvas->out;
	u32 hash = 0; /* a function has the same colour in every graph */

	for (const char *at = function; *at; at++)
		hash = hash * 31 + (u8)*at;
	fputs("<g><title>", out);
	put_xml_text(out, function, SIZE_MAX);
	fprintf(out, " (%s, %.1f%%)</title>", amount, 100 * weight / canvas->total);
	free(amount);
	fprintf(out,
		"<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"rgb(%u,%u,%u)\"/>",
		x, y, width, ROW_HEIGHT, 235 + hash % 21, 130 + hash / 21 % 97,
		60 + hash / 2037 % 53);
	put_label(function, x, y, width, out);
	fputs("</g>\n", out);
}

/* Draws, from @x on, what stands on the @depth functions that these sorted stacks share. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a stack */
static void draw(struct canvas *canvas, const struct drawn_stack *stacks, size_t count,
		 size_t depth, double x)
{
	for (size_t first = 0, end; first < count; first = end) {
		const char *function = stacks[first].functions[depth];
		double weight = (double)stacks[first].weight;

		/* Stacks that end here sort first, so the ones after a function have one too. */
		for (end = first + 1;
		     function && end < count && !strcmp(stacks[end].functions[depth], function);
		     end++)
			weight += (double)stacks[end].weight;
		if (function && width_of(canvas, weight) >= BOX_WIDTH_MIN) {
			canvas->rows = max_size(canvas->rows, depth + 2);
			if (canvas->out)
				put_box(canvas, function, depth + 1, x, weight);
			draw(canvas, stacks + first, end - first, depth + 1, x);
		}
		x += width_of(canvas, weight);
	}
}

static int by_functions(const void *a, const void *b)
{
	const char **left = ((const struct drawn_stack *)a)->functions;
	const char **right = ((const struct drawn_stack *)b)->functions;

	for (; *left && *right; left++, right++) {
		int order = strcmp(*left, *right);

		if (order)
			return order;
	}
	return !!*left - !!*right;
}

static void put_heading(const char *text, int y, int size, FILE *out)
{
	fprintf(out, "<text x=\"%d\" y=\"%d\" font-family=\"sans-serif\" font-size=\"%d\">", MARGIN,
		y, size);
	put_xml_text(out, text ?: "", SIZE_MAX);
	fputs("</text>\n", out);
}

static void put_headings(const struct profile *profile, FILE *out)
{
	char *headline = profile_headline(profile), *coverage = profile_coverage(profile);

	put_heading(headline, 26, 17, out);
	put_heading(coverage, 47, 12, out);
	put_heading(profile_blind_spot(profile), 64, 12, out);
	free(headline);
	free(coverage);
}

void profile_write_svg(const struct profile *profile, FILE *out)
{
	struct drawn_stack *stacks = resize_array(NULL, profile->sample_count, sizeof(*stacks));
	struct canvas canvas = { .profile = profile, .rows = 1 };
	size_t count = 0, height;

	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];

		if (!sample_counts(sample) || profile_weight(profile, sample->live) <= 0)
			continue;
		stacks[count++] = (struct drawn_stack){ sample_functions(sample),
							profile_weight(profile, sample->live) };
		canvas.total += (double)profile_weight(profile, sample->live);
	}
	qsort(stacks, count, sizeof(*stacks), by_functions);
	draw(&canvas, stacks, count, 0, MARGIN);
	height = HEADING_HEIGHT + canvas.rows * ROW_HEIGHT + MARGIN;

	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %zu\" width=\"%d\" height=\"%zu\" font-family=\"monospace\" font-size=\"12\">\n"
		"<style>g rect { stroke: white; stroke-width: 0.5 } g:hover rect { stroke: black }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
		WIDTH, height, WIDTH, height);
	put_headings(profile, out);
	canvas.out = out;
	if (count)
		put_box(&canvas, "all", 0, MARGIN, canvas.total);
	draw(&canvas, stacks, count, 0, MARGIN);
	fputs("</svg>\n", out);
	while (count)
		free(stacks[--count].functions);
	free(stacks);
}
