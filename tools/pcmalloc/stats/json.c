// SPDX-License-Identifier: MIT
/* pcmalloc stats --json: one object on one line. */
#include "findings.h"
#include "limit.h"
#include "stats.h"

static void print_time(struct json *json, const struct readings *readings)
{
	fprintf(json_raw(json, "time"), "%ld.%03ld", (long)readings->time.tv_sec,
		readings->time.tv_nsec / 1000000);
}

static void print_gauge(struct json *json, const char *key, const struct reading *reading,
			enum gauge gauge)
{
	if (!reading->unknown[gauge])
		json_unsigned(json, key, reading->gauges[gauge]);
}

static void print_footprint(struct json *json, const struct stats_request *request,
			    const struct reading *reading)
{
	const struct footprint *footprint = &reading->footprint;

	json_begin_object(json, "process");
	json_unsigned(json, "rss", footprint->rss);
	json_unsigned(json, "swapped", footprint->swapped);
	if (!reading->unknown[GAUGE_RESIDENT]) {
		json_unsigned(json, "not_heap", footprint_not_heap(footprint));
		json_unsigned(json, "anonymous", footprint->anonymous);
		json_unsigned(json, "files", footprint->files);
		json_unsigned(json, "shared", footprint->shared);
	}
	if (!request->single)
		print_gauge(json, "heap_pss", reading, GAUGE_PSS);
	json_end_object(json);
}

static void print_process(struct json *json, const struct stats_request *request,
			  const struct readings *readings, size_t index,
			  const struct findings *each)
{
	const struct reading *reading = &readings->list[index];

	json_begin_object(json, NULL);
	json_raw(json, NULL); /* the library's own members */
	snapshot_print_members(&reading->snapshot, request->flags, write_to_stdout, NULL);
	json_unsigned(json, "pid", reading->pid);
	json_string(json, "name", reading->target->name);
	json_string(json, "version", reading->target->release);
	if (target_is_process(reading->target)) {
		print_time(json, readings);
		print_footprint(json, request, reading);
	}
	limit_print_json(reading->target, json);
	guarding_print_json(&reading->guarding, json);
	findings_print_json(&each[index], false, json);
	json_end_object(json);
}

static void print_many(struct json *json, const struct stats_request *request,
		       const struct readings *readings, const struct findings *each)
{
	struct findings merged = findings_merge(each, readings->count);
	struct reading total = readings_total(readings);

	json_begin_object(json, NULL);
	json_unsigned(json, "format", JSON_FORMAT_VERSION);
	print_time(json, readings);
	json_begin_object(json, "total");
	json_unsigned(json, "processes", readings->count);
	print_gauge(json, "heap_pss", &total, GAUGE_PSS);
	print_gauge(json, "allocated", &total, GAUGE_ALLOCATED);
	print_gauge(json, "free", &total, GAUGE_FREE);
	json_end_object(json);
	json_begin_array(json, "processes");
	for (size_t i = 0; i < readings->count; i++)
		print_process(json, request, readings, i, each);
	json_end_array(json);
	findings_print_json(&merged, true, json);
	json_end_object(json);
	free(merged.list);
}

void stats_print_json(const struct stats_request *request, const struct readings *readings)
{
	struct findings *each = findings_of_each(readings);
	struct json json = { .out = stdout };

	if (request->single)
		print_process(&json, request, readings, 0, each);
	else
		print_many(&json, request, readings, each);
	findings_free(each, readings->count);
}
