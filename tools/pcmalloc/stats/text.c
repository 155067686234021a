// SPDX-License-Identifier: MIT
/* pcmalloc stats, for people. */
#include <unistd.h>

#include "findings.h"
#include "limit.h"
#include "stats.h"
#include "table.h"

#define CLEAR_SCREEN "\033[H\033[J"

static void print_part(const char *name, u64 bytes, const char *help)
{
	printf("  %-12s %11s  %s\n", name, size_text(false, bytes, SIZE_IN_COLUMN).text, help);
}

static void print_footprint(const struct stats_request *request, const struct reading *reading)
{
	const struct footprint *footprint = &reading->footprint;

	printf("%sRSS: %s", request->flags & DETAIL_FLAGS ? "\n" : "",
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

static void print_process(const struct stats_request *request, const struct readings *readings,
			  const struct reading *reading)
{
	printf("process %d (%s)", reading->pid, reading->target->name);
	if (request->watch)
		printf(" at %s", clock_in_words(readings).text);
	putchar('\n');
	if (request->single && readings->rounds > 1) {
		print_change(reading, "last", readings->taken_ms - readings->previous_ms,
			     reading->step);
		print_change(reading, "all", readings->taken_ms - readings->first_ms,
			     reading->growth);
	}
	snapshot_print(&reading->snapshot, request->flags, write_to_stdout, NULL);
	if (target_is_process(reading->target))
		print_footprint(request, reading);
	limit_print_text(reading->target, snapshot_heap_is_unused(&reading->snapshot));
	guarding_print_text(&reading->guarding);
}

static void print_table(const struct stats_request *request, const struct readings *readings)
{
	struct table table = { 0 };

	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		table_add(&table, gauge, false);
		if (request->watch && (gauge == GAUGE_PSS || gauge == GAUGE_ALLOCATED))
			table_add(&table, gauge, true);
	}
	table_print_head(stdout, &table);
	for (size_t i = 0; i < readings->count; i++)
		table_print_row(stdout, &table, &readings->list[i]);
	table_print_total(stdout, &table, readings);
	printf("HEAP-PSS counts a shared page once. ALLOCATED and FREE count it in each process.\n");
	if (request->watch)
		printf("At %s. CHANGE is over %.1f s.\n", clock_in_words(readings).text,
		       (double)(readings->taken_ms - readings->first_ms) / 1000);
}

/* The sum over the processes, for those who did not ask for each one's report. */
static void print_all_guarding(const struct readings *readings)
{
	struct guarding sum = { 0 };

	for (size_t i = 0; i < readings->count; i++)
		guarding_add(&sum, &readings->list[i].guarding);
	guarding_print_text(&sum);
}

void stats_print_text(const struct stats_request *request, const struct readings *readings)
{
	struct findings *each = findings_of_each(readings);
	struct findings merged = findings_merge(each, readings->count);

	if (request->watch && isatty(STDOUT_FILENO))
		fputs(CLEAR_SCREEN, stdout);
	if (request->single) {
		print_process(request, readings, readings->list);
	} else {
		for (size_t i = 0; i < readings->count && (request->flags & DETAIL_FLAGS); i++) {
			print_process(request, readings, &readings->list[i]);
			putchar('\n');
		}
		print_table(request, readings);
		print_all_guarding(readings);
	}
	findings_print_text(&merged, !request->single);
	free(merged.list);
	findings_free(each, readings->count);
}
