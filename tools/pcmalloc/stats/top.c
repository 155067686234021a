// SPDX-License-Identifier: MIT
/* pcmalloc top. */
#include <strings.h>

#include "../target/permission.h"
#include "../target/selection.h"
#include "screen.h"
#include "table.h"

enum {
	FLAG_INTERVAL = 'i',
	FLAG_SORT = 's'
};

/* In their order. A narrow terminal loses those of the highest rank. */
static const struct {
	struct table_column column;
	unsigned int rank;
	const char *sort_key;
} columns[] = {
	{ { GAUGE_RSS, false }, 0, "rss" },	    { { GAUGE_RSS, true }, 4, NULL },
	{ { GAUGE_RESIDENT, false }, 6, "heap" },   { { GAUGE_ALLOCATED, false }, 1, "allocated" },
	{ { GAUGE_ALLOCATED, true }, 2, "change" }, { { GAUGE_FREE, false }, 3, "free" },
	{ { GAUGE_FREE, true }, 5, NULL },
};

static struct selection selection;
static struct readings readings;
static struct table_column sort_by = { GAUGE_RSS, false };

static struct table_column parse_sort_key(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		if (columns[i].sort_key && !strcasecmp(columns[i].sort_key, text))
			return columns[i].column;
	fail_usage("cannot sort by '%s'; choose rss, heap, allocated, free or change", text);
}

static long sort_value(const struct reading *reading)
{
	return sort_by.growth ? reading->growth[sort_by.gauge] :
				(long)reading->gauges[sort_by.gauge];
}

static int largest_first(const void *a, const void *b)
{
	const struct reading *left = &readings.list[*(const size_t *)a];
	const struct reading *right = &readings.list[*(const size_t *)b];

	if (sort_value(left) == sort_value(right))
		return left->pid - right->pid;
	return sort_value(left) < sort_value(right) ? 1 : -1;
}

static struct table widest_table(size_t width, bool trend)
{
	for (unsigned int rank = ARRAY_SIZE(columns);; rank--) {
		struct table table = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
			if (columns[i].rank <= rank && (trend || !columns[i].column.growth))
				table_add(&table, columns[i].column.gauge,
					  columns[i].column.growth);
		if (!rank || table_width(&table) <= width)
			return table;
	}
}

static void print_rows(FILE *out, size_t width, bool trend)
{
	size_t *order = resize_array(NULL, readings.count, sizeof(*order));
	struct table table = widest_table(width, trend);

	for (size_t i = 0; i < readings.count; i++)
		order[i] = i;
	qsort(order, readings.count, sizeof(*order), largest_first);
	table_print_head(out, &table);
	for (size_t i = 0; i < readings.count; i++)
		table_print_row(out, &table, &readings.list[order[i]]);
	free(order);
}

/* The first time, cmd_top() may have opened the selection already. */
static void look(void)
{
	if (readings.rounds || !selection.count)
		selection_scan(&selection);
	readings_take(&readings, selection.targets, selection.count, 0);
}

static void draw(void)
{
	size_t denied = selection_count(&selection, EXIT_DENIED), length;
	size_t unreadable = selection_count(&selection, EXIT_UNREADABLE);
	char *page = NULL;
	FILE *out = open_memstream(&page, &length);

	if (!out)
		fail(EXIT_FAILURE, "out of memory");
	fprintf(out, "%s  %zu %s on pcmalloc. CHANGE is over %lu s. q quits.\n",
		clock_in_words(&readings).text, readings.count, processes_in_words(readings.count),
		(readings.taken_ms - readings.first_ms + 500) / 1000);
	if (denied)
		fprintf(out, "%zu more may not be read; see 'pcmalloc doctor'.\n", denied);
	if (unreadable)
		fprintf(out, "%zu more cannot be understood; 'pcmalloc top | cat' says why.\n",
			unreadable);
	print_rows(out, screen_size().columns, true);
	if (fclose(out) || !page)
		fail(EXIT_FAILURE, "out of memory");
	screen_show(page);
	free(page);
}

static int refresh_until_quit(u64 interval_ms)
{
	enum screen_event event = SCREEN_TIME_UP;
	u64 deadline = 0;

	screen_open();
	for (; event != SCREEN_QUIT; event = screen_wait(deadline)) {
		if (event == SCREEN_TIME_UP) {
			look();
			deadline = now_ms() + interval_ms;
		}
		draw();
	}
	return EXIT_SUCCESS;
}

/* Most of a machine's processes are not on pcmalloc, or not the user's. Neither is a failure. */
static void note_those_left_out(void)
{
	size_t denied = selection_count(&selection, EXIT_DENIED);
	struct obstacle obstacle = permission_survey();

	for (size_t i = 0; i < selection.count; i++)
		if (target_failed(&selection.targets[i]) &&
		    selection.targets[i].failure->code == EXIT_UNREADABLE)
			warn_line("skipped: %s", selection.targets[i].failure->text);
	if (denied && obstacle.cause)
		warn_line("%zu %s may not be read: %s; %s", denied, processes_in_words(denied),
			  obstacle.cause, obstacle.remedy);
	else if (denied)
		warn_line("%zu %s may not be read", denied, processes_in_words(denied));
	if (!readings.count)
		warn_line("found no process on pcmalloc");
}

/* A trend takes two looks. */
static int print_once(u64 interval_ms, bool everything)
{
	look();
	if (interval_ms) {
		sleep_ms(interval_ms);
		look();
	}
	print_rows(stdout, SIZE_MAX, interval_ms);
	if (!everything)
		return selection_report(&selection);
	note_those_left_out();
	return EXIT_SUCCESS;
}

int cmd_top(int argc, char **argv)
{
	static const struct option known[] = {
		{ "interval", required_argument, NULL, FLAG_INTERVAL },
		{ "sort", required_argument, NULL, FLAG_SORT },
		SELECTION_FLAGS,
		{ 0 },
	};
	u64 interval_ms = 0;
	bool everything;
	int flag;

	while ((flag = next_flag(argc, argv, "", known)) != -1) {
		if (flag == FLAG_INTERVAL)
			interval_ms = parse_interval(optarg);
		else if (flag == FLAG_SORT)
			sort_by = parse_sort_key(optarg);
		else
			selection_add(&selection, flag, optarg);
	}
	for (int i = optind; i < argc; i++)
		selection_add(&selection, SELECT_PID, argv[i]);
	everything = !selection.selector_count;
	if (everything)
		selection_add(&selection, SELECT_ALL, NULL);
	else
		selection_open(&selection); /* ends the command if there is nothing to show */
	if (!screen_available())
		return print_once(interval_ms ?: sort_by.growth * DEFAULT_INTERVAL_MS, everything);
	return refresh_until_quit(interval_ms ?: DEFAULT_INTERVAL_MS);
}
