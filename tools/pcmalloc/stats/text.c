// SPDX-License-Identifier: MIT
/* pcmalloc stats, for people. */
#include <unistd.h>

#include "stats.h"
#include "table.h"

#define CLEAR_SCREEN "\033[H\033[J"

static void print_part(const char *name, u64 bytes, const char *help)
{
	printf("  %-12s %11s  %s\n", name, figure_amount(FIGURE_BYTES, bytes).text, help);
}

static void print_footprint(const struct reading *reading)
{
	const struct footprint *footprint = &reading->footprint;

	printf("%sRSS: %s", reading->snapshot.details ? "\n" : "",
	       format_size(footprint->rss).text);
	if (reading->unknown[GAUGE_RESIDENT]) {
		putchar('\n');
	} else {
		printf(", of which %s is not the heap\n",
		       format_size(footprint_not_heap(footprint)).text);
		print_part("anonymous", footprint->anonymous,
			   "stacks, static data, the program's own mappings");
		print_part("files", footprint->files, "code and mapped files");
		print_part("shared", footprint->shared, "shared memory and tmpfs");
	}
	if (footprint->swapped)
		printf("swapped out: %s, heap or not\n", format_size(footprint->swapped).text);
}

static void print_change(const struct reading *reading, const char *span, u64 ms,
			 const long change[GAUGE_COUNT])
{
	static const char *const names[GAUGE_COUNT] = { [GAUGE_RESIDENT] = "resident",
							[GAUGE_ALLOCATED] = "allocated",
							[GAUGE_FREE] = "free" };

	printf("%s %.1f s: RSS %s", span, (double)ms / 1000,
	       change_in_words(change[GAUGE_RSS]).text);
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (names[gauge] && !reading->unknown[gauge])
			printf(", %s %s", names[gauge], change_in_words(change[gauge]).text);
	putchar('\n');
}

static void print_process(const struct stats_request *request, const struct census *census,
			  const struct reading *reading)
{
	printf("process %d (%s)", reading->pid, reading->target->name);
	if (request->watch)
		printf(" at %s", clock_in_words(census).text);
	putchar('\n');
	if (request->single && census->rounds > 1) {
		print_change(reading, "last", census->taken_ms - census->previous_ms,
			     reading->step);
		print_change(reading, "all", census->taken_ms - census->first_ms, reading->growth);
	}
	snapshot_print(&reading->snapshot, request->flags, write_to_stdout, NULL);
	if (target_is_process(reading->target))
		print_footprint(reading);
}

static void print_table(const struct stats_request *request, const struct census *census)
{
	struct table table = { 0 };

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		table_add(&table, gauge, false);
		if (request->watch && (gauge == GAUGE_PSS || gauge == GAUGE_ALLOCATED))
			table_add(&table, gauge, true);
	}
	table_print_head(stdout, &table);
	for (size_t i = 0; i < census->count; i++)
		table_print_row(stdout, &table, &census->readings[i]);
	table_print_total(stdout, &table, census);
	printf("HEAP-PSS counts a shared page once. ALLOCATED and FREE count it in each process.\n");
	if (request->watch)
		printf("At %s. CHANGE is over %.1f s.\n", clock_in_words(census).text,
		       (double)(census->taken_ms - census->first_ms) / 1000);
}

void stats_print_text(const struct stats_request *request, const struct census *census)
{
	if (request->watch && isatty(STDOUT_FILENO))
		fputs(CLEAR_SCREEN, stdout);
	if (request->single) {
		print_process(request, census, census->readings);
		return;
	}
	for (size_t i = 0; i < census->count && census->readings[i].snapshot.details; i++) {
		print_process(request, census, &census->readings[i]);
		putchar('\n');
	}
	print_table(request, census);
}
