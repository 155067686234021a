/* SPDX-License-Identifier: MIT */
/* Text with a row for each process, for stats and top. */
#ifndef TOOL_TABLE_H
#define TOOL_TABLE_H

#include "readings.h"

struct table_column {
	enum gauge gauge;
	bool growth; /* and not the gauge itself */
};

/* The PID stands before the columns, and the name after them. */
struct table {
	struct table_column columns[2 * GAUGE_COUNT];
	size_t count;
};

void table_add(struct table *table, enum gauge gauge, bool growth);
/* With the longest name that a process can have. */
size_t table_width(const struct table *table);
void table_print_head(FILE *out, const struct table *table);
void table_print_row(FILE *out, const struct table *table, const struct reading *reading);
void table_print_total(FILE *out, const struct table *table, const struct readings *readings);

struct phrase {
	char text[32];
};

/* As format_size(), with a sign; or "0". */
struct phrase change_in_words(long bytes);
/* The time of day, as "14:03:59". */
struct phrase clock_in_words(const struct readings *readings);

static inline const char *processes_in_words(size_t count)
{
	return count == 1 ? "process" : "processes";
}

#endif
