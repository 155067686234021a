// SPDX-License-Identifier: MIT
/* pcmalloc stats --json: one object on one line. */
#include "../../common/text.h"
#include "stats.h"

static void print_time(const struct census *census)
{
	printf(", \"time\": %ld.%03ld", (long)census->time.tv_sec, census->time.tv_nsec / 1000000);
}

static void print_gauge(const char *key, const struct reading *reading, enum gauge gauge)
{
	if (!reading->unknown[gauge])
		printf(", \"%s\": %lu", key, reading->gauges[gauge]);
}

static void print_footprint(const struct stats_request *request, const struct reading *reading)
{
	const struct footprint *footprint = &reading->footprint;

	printf(", \"process\": {\"rss\": %lu, \"swapped\": %lu", footprint->rss,
	       footprint->swapped);
	if (!reading->unknown[GAUGE_RESIDENT])
		printf(", \"not_heap\": %lu, \"anonymous\": %lu, \"files\": %lu, \"shared\": %lu",
		       footprint_not_heap(footprint), footprint->anonymous, footprint->files,
		       footprint->shared);
	if (!request->single)
		print_gauge("heap_pss", reading, GAUGE_PSS);
	putchar('}');
}

static void print_process(const struct stats_request *request, const struct census *census,
			  const struct reading *reading)
{
	putchar('{');
	snapshot_print_members(&reading->snapshot, request->flags, write_to_stdout, NULL);
	printf(", \"pid\": %d", reading->pid);
	put_json_string(stdout, ", \"name\": ", reading->target->name);
	put_json_string(stdout, ", \"version\": ", reading->target->release);
	if (target_is_process(reading->target)) {
		print_time(census);
		print_footprint(request, reading);
	}
	putchar('}');
}

static void print_many(const struct stats_request *request, const struct census *census)
{
	struct reading total = census_total(census);

	printf("{\"format\": %d", JSON_FORMAT_VERSION);
	print_time(census);
	printf(", \"total\": {\"processes\": %zu", census->count);
	print_gauge("heap_pss", &total, GAUGE_PSS);
	print_gauge("allocated", &total, GAUGE_ALLOCATED);
	print_gauge("free", &total, GAUGE_FREE);
	printf("}, \"processes\": [");
	for (size_t i = 0; i < census->count; i++) {
		fputs(i ? ", " : "", stdout);
		print_process(request, census, &census->readings[i]);
	}
	printf("]}");
}

void stats_print_json(const struct stats_request *request, const struct census *census)
{
	if (request->single)
		print_process(request, census, census->readings);
	else
		print_many(request, census);
	putchar('\n');
}
