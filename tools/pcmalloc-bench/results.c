// SPDX-License-Identifier: MIT
/* The table of results, and the statistics drawn from it. */
#include <stdlib.h>

#include "bench.h"

struct row *rows;

/* Keeps a sweep's rows together and in order, and ignores a row that is there already. */
void add_row(const struct workload *workload, long point)
{
	struct row **link = &rows, *row;

	while (*link && (*link)->workload != workload)
		link = &(*link)->next;
	while (*link && (*link)->workload == workload && (*link)->point < point)
		link = &(*link)->next;
	if (*link && (*link)->workload == workload && (*link)->point == point)
		return;

	row = calloc(1, sizeof(*row));
	if (!row)
		err(1, "calloc");
	row->workload = workload;
	row->point = point;
	row->field = field_of(workload);
	row->next = *link;
	*link = row;
}

const char *row_name(const struct row *row)
{
	return row->point ? format("%s:%ld", row->workload->name, row->point) : row->workload->name;
}

const struct row *last_row_of_workload(const struct row *row)
{
	while (row->next && row->next->workload == row->workload)
		row = row->next;
	return row;
}

struct summary summarize(const struct row *row, size_t column, enum metric metric)
{
	if (row->cells[column].error)
		return (struct summary){ NAN, NAN, NAN };
	return series_summary(&row->cells[column].metrics[metric]);
}

double median(const struct row *row, size_t column, enum metric metric)
{
	return summarize(row, column, metric).median;
}

int baseline_column(const struct row *row, enum metric metric)
{
	const struct field *field = row->field;
	double least = INFINITY;
	int best = -1;

	for (size_t i = 0; i < field->count; i++) {
		const struct contender *other = &field->contenders[i];
		double value = median(row, i, metric);

		if ((field->baseline ? other == field->baseline : !other->ours) && value < least) {
			least = value;
			best = (int)i;
		}
	}
	return best;
}

/* For metrics in which less is better. */
double ratio_to_baseline(const struct row *row, size_t column, enum metric metric)
{
	int baseline = baseline_column(row, metric);

	return baseline < 0 ? NAN : median(row, column, metric) / median(row, baseline, metric);
}

struct difference difference_from_baseline(const struct row *row, size_t column, enum metric metric)
{
	int baseline = baseline_column(row, metric);

	if (baseline < 0 || row->cells[column].error)
		return (struct difference){ NAN, NAN };
	return series_difference(&row->cells[column].metrics[metric],
				 &row->cells[baseline].metrics[metric]);
}
