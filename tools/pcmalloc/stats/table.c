// SPDX-License-Identifier: MIT
#include <string.h>

#include "../commands.h"
#include "table.h"

#define PID_WIDTH 7
#define NAME_WIDTH 15
/* Of "1023.9M". */
#define FIGURE_WIDTH 7

static const char *const titles[GAUGE_COUNT] = {
	[GAUGE_RSS] = "RSS",	  [GAUGE_RESIDENT] = "HEAP",
	[GAUGE_PSS] = "HEAP-PSS", [GAUGE_ALLOCATED] = "ALLOCATED",
	[GAUGE_FREE] = "FREE",
};

struct phrase change_in_words(long bytes)
{
	struct phrase phrase = { "0" };

	if (bytes)
		snprintf(phrase.text, sizeof(phrase.text), "%c%.20s", bytes < 0 ? '-' : '+',
			 format_size(labs(bytes)).text);
	return phrase;
}

struct phrase clock_in_words(const struct readings *readings)
{
	struct phrase phrase = { "" };
	struct tm local;

	if (localtime_r(&readings->time.tv_sec, &local))
		strftime(phrase.text, sizeof(phrase.text), "%T", &local);
	return phrase;
}

static const char *title(const struct table_column *column)
{
	return column->growth ? "CHANGE" : titles[column->gauge];
}

/* With the blank before it. */
static int width(const struct table_column *column)
{
	return 1 + (int)max_size(strlen(title(column)), FIGURE_WIDTH + column->growth);
}

static void print_figure(FILE *out, const struct table_column *column,
			 const struct reading *reading)
{
	long growth = reading->growth[column->gauge];
	char text[32] = "-";

	if (!reading->unknown[column->gauge])
		snprintf(text, sizeof(text), "%s%s", column->growth && growth > 0 ? "+" : "",
			 format_size_word(column->growth ? growth :
							   (long)reading->gauges[column->gauge])
				 .text);
	fprintf(out, "%*s", width(column), text);
}

void table_add(struct table *table, enum gauge gauge, bool growth)
{
	table->columns[table->count++] = (struct table_column){ gauge, growth };
}

size_t table_width(const struct table *table)
{
	size_t sum = PID_WIDTH + 2 + NAME_WIDTH;

	for (size_t i = 0; i < table->count; i++)
		sum += width(&table->columns[i]);
	return sum;
}

void table_print_head(FILE *out, const struct table *table)
{
	fprintf(out, "%*s", PID_WIDTH, "PID");
	for (size_t i = 0; i < table->count; i++)
		fprintf(out, "%*s", width(&table->columns[i]), title(&table->columns[i]));
	fputs("  NAME\n", out);
}

void table_print_row(FILE *out, const struct table *table, const struct reading *reading)
{
	fprintf(out, "%*d", PID_WIDTH, reading->pid);
	for (size_t i = 0; i < table->count; i++)
		print_figure(out, &table->columns[i], reading);
	fprintf(out, "  %s\n", reading->target->name);
}

void table_print_total(FILE *out, const struct table *table, const struct readings *readings)
{
	struct reading total = readings_total(readings);

	fprintf(out, "%*s", PID_WIDTH, "total");
	for (size_t i = 0; i < table->count; i++)
		print_figure(out, &table->columns[i], &total);
	fprintf(out, "  %zu %s\n", readings->count, processes_in_words(readings->count));
}
