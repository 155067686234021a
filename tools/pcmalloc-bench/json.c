// SPDX-License-Identifier: MIT
/* results.json, whose format docs/benchmarking.md describes. */
#include <gnu/libc-version.h>
#include <sched.h>
#include <string.h>
#include <sys/utsname.h>

#include "bench.h"

/* Keys may be added within a version. Removing one or changing its meaning needs the next. */
#define FORMAT_VERSION 1

/* NULL where the kernel names no model, as on arm64. */
static const char *cpu_model(void)
{
	static char model[256];
	FILE *cpuinfo = fopen("/proc/cpuinfo", "r");
	char line[256];

	if (!cpuinfo)
		err(1, "/proc/cpuinfo");
	while (!model[0] && fgets(line, sizeof(line), cpuinfo))
		sscanf(line, "model name : %255[^\n]", model);
	fclose(cpuinfo);
	return model[0] ? model : NULL;
}

static void put_machine(FILE *out)
{
	cpu_set_t allowed[8];
	struct utsname system;

	if (uname(&system) || sched_getaffinity(0, sizeof(allowed), allowed))
		err(1, "cannot describe this machine");
	put_json_string(out, "\"machine\": {\"cpu\": ", cpu_model());
	fprintf(out, ", \"cpus\": %d", CPU_COUNT_S(sizeof(allowed), allowed));
	put_json_string(out, ", \"architecture\": ", system.machine);
	put_json_string(out, ", \"kernel\": ", system.release);
	put_json_string(out, ", \"glibc\": ", gnu_get_libc_version());
	fputs("},\n", out);
}

static void put_metrics(FILE *out, const struct row *row, size_t column)
{
	const char *separator = "";

	for (int metric = 0; metric < NR_METRICS; metric++) {
		if (isnan(median(row, column, metric)))
			continue;
		fprintf(out, "%s\n    \"%s\": ", separator, metric_name(metric));
		series_put_json(out, &row->cells[column].metrics[metric]);
		separator = ",";
	}
}

static void put_cell(FILE *out, const struct row *row, size_t column)
{
	const struct contender *contender = &row->field->contenders[column];

	put_json_string(out, "  {\"workload\": ", row->workload->name);
	fprintf(out, ", \"point\": %s", row->point ? format("%ld", row->point) : "null");
	put_json_string(out, ", \"allocator\": ", contender->name);
	put_json_string(out, ", \"library\": ", contender->library);
	put_json_string(out, ", \"conf\": ", contender->ours ? contender->conf : NULL);
	put_json_string(out, ", \"error\": ", row->cells[column].error);
	fputs(", \"metrics\": {", out);
	put_metrics(out, row, column);
	fputs("}}", out);
}

void write_json(double busy_share)
{
	FILE *out = fopen("results.json", "w");
	const char *separator = "\n";

	if (!out)
		err(1, "results.json");
	fprintf(out, "{\n\"format\": %d,\n\"pcmalloc\": \"%s\",\n", FORMAT_VERSION,
		PCMALLOC_VERSION);
	put_machine(out);
	fprintf(out, "\"busy_share\": %.3f,\n", busy_share);
	fprintf(out, "\"settings\": {\"runs\": %d, \"scale\": %g, \"idle_seconds\": %g",
		settings.runs, settings.scale, settings.idle_seconds);
	fprintf(out, ", \"cutoff\": %s},\n",
		settings.cutoff ? format("%g", settings.cutoff) : "null");
	fputs("\"results\": [", out);
	for (const struct row *row = rows; row; row = row->next) {
		for (size_t i = 0; i < row->field->count; i++) {
			fputs(separator, out);
			put_cell(out, row, i);
			separator = ",\n";
		}
	}
	fputs("\n]}\n", out);
	if (fclose(out))
		err(1, "results.json");
}
