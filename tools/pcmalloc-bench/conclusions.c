// SPDX-License-Identifier: MIT
/* What follows the table: how sweeps grow, the geometric means, and the rows that pcmalloc loses. */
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
static double geometric_mean_ratio(bool (*counts)(const struct row *row), size_t column,
				   enum metric metric)
{
	double sum = 0, count = 0;

	for (const struct row *row = rows; row; row = row->next) {
		if (counts(row)) {
			sum += log(ratio_to_baseline(row, column, metric));
			count++;
		}
	}
	return exp(sum / count);
}

static void print_pattern_means(const struct field *field)
{
	const char *heading = "\ngeometric mean of the ratios to the best peer, sweeps left out:\n";

	for (size_t i = 0; i < field->count; i++) {
		double time = geometric_mean_ratio(is_pattern, i, SECONDS);

		if (isnan(time))
			continue;
		printf("%s%-*s  time %5.2f  peak RSS %5.2f\n", heading, NAME_WIDTH,
		       field->contenders[i].name, time,
		       geometric_mean_ratio(is_pattern, i, PEAK_RSS));
		heading = "";
	}
}

static void print_losses(size_t column, enum metric metric, const char *what)
{
	size_t losses = 0;

	printf("rows that lose on %s:\n", what);
	for (const struct row *row = rows; row; row = row->next) {
		double ratio = ratio_to_baseline(row, column, metric);

		if (!is_against_peers(row) || ratio < LOSING_RATIO)
			continue;
		printf("  %-*s%5.2f of %s\n", NAME_WIDTH, row_name(row), ratio,
		       row->field->contenders[baseline_column(row, metric)].name);
		losses++;
	}
	if (!losses)
		puts("  none");
}

/* Of the first pcmalloc. The modes are listed in the order in which the library prefers them. */
static void print_verdict(const struct field *field, size_t nr_rows)
{
	size_t column = 0;
	double time;

	while (column < field->count && !field->contenders[column].ours)
		column++;
	if (column == field->count)
		return;
	time = geometric_mean_ratio(is_against_peers, column, SECONDS);
	if (isnan(time))
		return;
	printf("\n%s over the best peer of each row, geometric mean of all %zu rows:\n",
	       field->contenders[column].name, nr_rows);
	printf("  time %.2f  peak memory %.2f\n", time,
	       geometric_mean_ratio(is_against_peers, column, PEAK_RSS));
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
	print_verdict(allocators, nr_rows);
}
