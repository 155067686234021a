// SPDX-License-Identifier: MIT
/*
 * What the table comes to. Before it stands the verdict; after it, how sweeps grow, the geometric
 * means, and the rows that pcmalloc loses.
 */
#include "bench.h"

/* The least ratio that is not printed as 1.00. */
#define LOSING_RATIO 1.005

static void print_growth(const struct row *first, const struct row *last)
{
	const struct workload *workload = first->workload;

	printf("\n%s, from %ld to %ld %s:\n", workload->name, first->point, last->point,
	       workload->unit);
	for (size_t i = 0; i < first->field->count; i++) {
		double added = median(last, i, OVERHEAD_BYTES) - median(first, i, OVERHEAD_BYTES);

		if (isnan(added))
			continue;
		printf("%-*s  time x %5.2f, memory beyond the live bytes %+.0f bytes a %s\n",
		       NAME_WIDTH, first->field->contenders[i].name,
		       median(last, i, SECONDS) / median(first, i, SECONDS),
		       added / (double)(last->point - first->point), workload->each);
	}
}

static bool is_pattern(const struct row *row)
{
	return row->workload->kind == PATTERN;
}

static bool is_against_peers(const struct row *row)
{
	return !row->field->baseline;
}

/* NAN if a row that @counts has no ratio: a mean without it would flatter. */
static struct difference geometric_mean(bool (*counts)(const struct row *row), size_t column,
					enum metric metric)
{
	double sum = 0, squared_noise = 0, count = 0;

	for (const struct row *row = rows; row; row = row->next) {
		if (counts(row)) {
			struct difference difference =
				difference_from_baseline(row, column, metric);

			sum += log(difference.ratio);
			squared_noise += difference.noise * difference.noise;
			count++;
		}
	}
	return (struct difference){ exp(sum / count), sqrt(squared_noise) / count };
}

static void print_pattern_means(const struct field *field)
{
	const char *heading = "\ngeometric mean of the ratios to the best peer, sweeps left out:\n";

	for (size_t i = 0; i < field->count; i++) {
		double time = geometric_mean(is_pattern, i, SECONDS).ratio;

		if (isnan(time))
			continue;
		printf("%s%-*s  time %5.2f  peak RSS %5.2f\n", heading, NAME_WIDTH,
		       field->contenders[i].name, time,
		       geometric_mean(is_pattern, i, PEAK_RSS).ratio);
		heading = "";
	}
}

static void print_losses(size_t column, enum metric metric, const char *what)
{
	size_t losses = 0;

	printf("rows that lose on %s:\n", what);
	for (const struct row *row = rows; row; row = row->next) {
		struct difference loss = difference_from_baseline(row, column, metric);

		if (!is_against_peers(row) || loss.ratio < LOSING_RATIO)
			continue;
		printf("  %-*s%5.2f of %s%s\n", NAME_WIDTH, row_name(row), loss.ratio,
		       row->field->contenders[baseline_column(row, metric)].name,
		       difference_is_clear(loss) ? "" : "  (too close to call)");
		losses++;
	}
	if (!losses)
		puts("  none");
}

/* Or field->count. The modes are listed in the order in which the library prefers them. */
static size_t first_pcmalloc(const struct field *field)
{
	size_t column = 0;

	while (column < field->count && !field->contenders[column].ours)
		column++;
	return column;
}

const char *row_verdict(const struct row *row)
{
	size_t column = first_pcmalloc(row->field);
	int baseline = baseline_column(row, SECONDS);

	if (column == row->field->count || baseline < 0)
		return NULL;
	return format("time of %s against %s: %s", row->field->contenders[column].name,
		      row->field->contenders[baseline].name,
		      difference_in_words(difference_from_baseline(row, column, SECONDS)));
}

static void print_verdict_on(size_t column, enum metric metric, const char *what)
{
	size_t won = 0, lost = 0, open = 0;

	for (const struct row *row = rows; row; row = row->next) {
		struct difference difference = difference_from_baseline(row, column, metric);

		if (!is_against_peers(row) || isnan(difference.ratio))
			continue;
		if (!difference_is_clear(difference))
			open++;
		else if (difference.ratio < 1)
			won++;
		else
			lost++;
	}
	printf("  %-13s%s\n  %-13srows: %zu won, %zu lost, %zu too close to call\n", what,
	       difference_in_words(geometric_mean(is_against_peers, column, metric)), "", won, lost,
	       open);
}

void print_verdict(double busy_share)
{
	const struct row *row = rows;
	const char *warning = busy_warning(busy_share);

	while (row && (!is_against_peers(row) || !row_verdict(row)))
		row = row->next;
	if (row) {
		size_t column = first_pcmalloc(row->field);

		printf("Verdict: %s against the best peer of each row\n",
		       row->field->contenders[column].name);
		print_verdict_on(column, SECONDS, "time");
		print_verdict_on(column, PEAK_RSS, "peak memory");
	}
	if (warning)
		printf("Warning: %s.\n", warning);
	if (row || warning)
		putchar('\n');
}

static void print_overall_means(const struct field *field, size_t nr_rows)
{
	size_t column = first_pcmalloc(field);
	double time;

	if (column == field->count)
		return;
	time = geometric_mean(is_against_peers, column, SECONDS).ratio;
	if (isnan(time))
		return;
	printf("\n%s over the best peer of each row, geometric mean of all %zu rows:\n",
	       field->contenders[column].name, nr_rows);
	printf("  time %.2f  peak memory %.2f\n", time,
	       geometric_mean(is_against_peers, column, PEAK_RSS).ratio);
	print_losses(column, SECONDS, "time");
	print_losses(column, PEAK_RSS, "peak memory");
}

void print_conclusions(void)
{
	const struct field *allocators = NULL;
	size_t nr_rows = 0;

	for (const struct row *row = rows; row; row = last_row_of_workload(row)->next) {
		const struct row *last = last_row_of_workload(row);

		if (row != last && row->workload->each)
			print_growth(row, last);
	}
	for (const struct row *row = rows; row; row = row->next) {
		if (is_against_peers(row)) {
			allocators = row->field;
			nr_rows++;
		}
	}
	if (!allocators)
		return;
	print_pattern_means(allocators);
	print_overall_means(allocators, nr_rows);
}
