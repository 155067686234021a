// SPDX-License-Identifier: MIT
/* results.json, whose format docs/benchmarking.md describes. */
#include "bench.h"

/* Keys may be added within a version. Removing one or changing its meaning needs the next. */
#define FORMAT_VERSION 1

static void put_settings(struct json *json)
{
	json_begin_object(json, "settings");
	json_unsigned(json, "runs", settings.runs);
	json_real(json, "scale", "%g", settings.scale);
	json_real(json, "idle_seconds", "%g", settings.idle_seconds);
	json_real(json, "cutoff", "%g", settings.cutoff ?: NAN);
	json_end_object(json);
}

static void put_result(struct json *json, const struct row *row, int contender)
{
	json_newline(json);
	json_begin_object(json, NULL);
	json_string(json, "workload", row->workload->name);
	json_real(json, "point", "%.0f", row->point ? (double)row->point : NAN);
	if (row->workload->kind == CPU_SWEEP) {
		struct cpu_mask cpus = sweep_cpus(row->point);

		json_string(json, "cpus", cpus_list(&cpus));
	}
	comparison_put_json(json, &row->comparison, contender);
	json_end_object(json);
}

void write_json(FILE *out, const void *context)
{
	const struct session *session = context;
	struct json json = { .out = out };

	report_begin_json(&json, FORMAT_VERSION, session->busy_share);
	put_settings(&json);
	json_newline(&json);
	json_begin_array(&json, "results");
	for (const struct row *row = rows; row; row = row->next)
		for (int i = 0; i < row->comparison.contenders->count; i++)
			put_result(&json, row, i);
	json_end_array(&json);
	json_end_object(&json);
}
