// SPDX-License-Identifier: MIT
#include "../target/description.h"
#include "sizes.h"

/* With fewer, a few odd requests would speak for a whole class. */
#define ROUNDING_SAMPLES_MIN 8

static u64 class_field(const struct target *target, struct record table, enum layout_name variable,
		       size_t class, enum layout_name field)
{
	u64 stride = target->layout[variable].size;

	return target_get(target, record_slice(table, class * stride, stride), field);
}

static struct record read_table(const struct target *target, enum layout_name variable)
{
	const struct layout_entry *entry = &target->layout[variable];
	struct record copy;

	target_read_record(target, entry->value, (u64)entry->size * entry->count, &copy);
	return copy;
}

/* Finds the row's class, and the one below it, among the target's own. */
static void match_class(const struct target *target, struct record classes, struct record rounding,
			struct size_row *row)
{
	row->is_bound = true;
	for (size_t class = 1; class < target->layout[VARIABLE_SIZE_CLASSES].count; class ++) {
		u64 size = class_field(target, classes, VARIABLE_SIZE_CLASSES, class,
				       FIELD_CLASS_BYTES);
		u64 samples, unused;

		if (size < row->size)
			row->next_smaller = max_size(row->next_smaller, size);
		else
			row->is_bound = false;
		if (!size || size != row->size)
			continue;
		row->shares_runs |= class_field(target, classes, VARIABLE_SIZE_CLASSES, class,
						FIELD_CLASS_RUN_BLOCKS) != 0;
		samples = class_field(target, rounding, VARIABLE_ROUNDING, class,
				      FIELD_ROUNDING_SAMPLES);
		unused = class_field(target, rounding, VARIABLE_ROUNDING, class,
				     FIELD_ROUNDING_UNUSED_BYTES);
		if (samples >= ROUNDING_SAMPLES_MIN)
			row->asked =
				max_size(sub_or_zero(size, (unused + samples / 2) / samples), 1);
	}
}

struct sizes sizes_read(const struct reading *reading)
{
	const struct details *details = reading->snapshot.details;
	const struct target *target = reading->target;
	struct record classes, rounding;
	struct sizes sizes = { 0 };

	if (reading->snapshot.unknown_details & PCMALLOC_STATS_CLASSES)
		return sizes;
	classes = read_table(target, VARIABLE_SIZE_CLASSES);
	rounding = read_table(target, VARIABLE_ROUNDING);
	for (size_t i = 0; i < details->count[DETAIL_CLASSES]; i++) {
		const u64 *cells = details->rows[DETAIL_CLASSES][i];
		struct size_row *row = append(sizes.rows, sizes.count);

		row->size = cells[CLASS_COLUMN_SIZE];
		match_class(target, classes, rounding, row);
		row->bytes[SIZE_ALLOCATED] = cells[CLASS_COLUMN_ALLOCATED];
		if (row->asked)
			row->bytes[SIZE_ROUNDING] = cells[CLASS_COLUMN_ALLOCATED] / row->size *
						    (row->size - row->asked);
		if (row->shares_runs)
			row->bytes[SIZE_FRAGMENTED] = cells[CLASS_COLUMN_FRAGMENTED];
		for (enum size_column column = 0; column < SIZE_COLUMNS; column++)
			sizes.bytes[column] += row->bytes[column];
	}
	record_free(classes);
	record_free(rounding);
	return sizes;
}

/* musl has qsort_r() only since 1.2.3. */
static enum size_column ranked_column;

static int by_column(const void *a, const void *b)
{
	return compare(((const struct size_row *)b)->bytes[ranked_column],
		       ((const struct size_row *)a)->bytes[ranked_column]);
}

void sizes_rank(struct sizes *sizes, enum size_column column)
{
	ranked_column = column;
	if (sizes->count)
		qsort(sizes->rows, sizes->count, sizeof(*sizes->rows), by_column);
}
