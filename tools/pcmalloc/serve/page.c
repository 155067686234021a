// SPDX-License-Identifier: MIT
/* The page at /. It has no script, and needs no other file. */
#include "../../measure/report.h"
#include "../profile/formats.h"
#include "../stats/findings.h"
#include "../stats/table.h"
#include "serve.h"

/* The table shows the largest processes. /metrics has them all. */
#define ROWS_MAX 20

/* The links are relative, so that they work behind a proxy that adds a prefix. */
static const char links[] = "<p><a href=\"metrics\">Metrics</a> &middot; "
			    "<a href=\"debug/pprof/heap\">Heap profile for pprof</a> &middot; "
			    "<a href=\"debug/pprof/heap?debug=1\">Largest stacks as text</a></p>\n";

static const char flame_style[] =
	"<style>.flame { overflow-x: auto } .flame svg { height: auto; min-width: 1000px }\n"
	".flame svg text { fill: #1b1b1b } pre { overflow-x: auto }</style>\n";

static void put_cautions(const struct report *report, const struct service *service)
{
	const struct target_failure *obstacle = service_obstacle(service);
	struct target_failure not_sampled = service->logbook->not_sampled;

	if (obstacle)
		report_caution(report, format("skipped: %s", obstacle->text));
	if (not_sampled.code)
		report_caution(report, format("not sampled: %.*s", (int)sizeof(not_sampled.text),
					      not_sampled.text));
}

static const char *limit_in_words(struct usage usage)
{
	const char *cgroup = "";

	if (!usage.limit)
		return ". The processes know of no limit that they have in common.";
	if (usage.cgroup)
		cgroup = format(". The whole cgroup has %s that the kernel cannot reclaim",
				format_size((int64_t)usage.cgroup).text);
	return format("%s, %.0f%% of the limit of %s.", cgroup,
		      100.0 * (double)(usage.cgroup ?: usage.memory) / (double)usage.limit,
		      format_size((int64_t)usage.limit).text);
}

static void put_memory(const struct report *report, const struct history *history, bool several)
{
	struct usage usage = history->latest;

	report_heading(report, "Memory");
	if (usage.memory)
		report_text(report,
			    format("%s allocated and %s in RAM%s",
				   format_size((int64_t)usage.allocated).text,
				   format_size((int64_t)usage.memory).text, limit_in_words(usage)));
	if (several)
		report_text(
			report,
			"What forked processes share counts once in RAM, and in each as allocated.");
	history_plot(history, now_ms(), report->out);
}

static void put_findings(const struct report *report, const struct readings *readings)
{
	struct findings merged = findings_merge(findings_of_each(readings), readings->count);

	report_heading(report, "Findings");
	if (!merged.count)
		report_text(report, "None; the memory looks healthy.");
	for (const struct finding *finding = merged.list; finding < merged.list + merged.count;
	     finding++) {
		const char *others = finding->processes > 1 ? format(", and alike in %zu more",
								     finding->processes - 1) :
							      "";

		report_item(report, 0,
			    finding->bytes ? format_size((int64_t)finding->bytes).text : "speed",
			    format("In process %d (%s)%s: %s", finding->reading->pid,
				   finding->reading->target->name, others, finding->cause));
		report_item(report, 0, "", format("Try: %s", finding->advice));
	}
}

static void put_flame_graph(const struct report *report, struct service *service)
{
	const struct profile *profile = heap_now(service);

	report_heading(report, "Who holds the heap");
	if (!profile->origin_count) {
		report_text(report, "No process is sampling.");
		return;
	}
	fprintf(report->out, "%s<div class=\"flame\">\n", flame_style);
	profile_write_svg(profile, report->out);
	fputs("</div>\n", report->out);
}

static int largest_first(const void *a, const void *b)
{
	const struct reading *left = a, *right = b;

	return compare(right->gauges[GAUGE_RSS], left->gauges[GAUGE_RSS]) ?: left->pid - right->pid;
}

/* Reorders the readings. */
static void put_processes(const struct report *report, struct readings *readings)
{
	struct table table = { 0 };
	char *text = NULL;
	size_t length;
	FILE *out = open_text(&text, &length);

	table_add(&table, GAUGE_RSS, false);
	table_add(&table, GAUGE_RESIDENT, false);
	table_add(&table, GAUGE_ALLOCATED, false);
	table_add(&table, GAUGE_FREE, false);
	qsort(readings->list, readings->count, sizeof(*readings->list), largest_first);
	table_print_head(out, &table);
	for (size_t i = 0; i < min_size(readings->count, ROWS_MAX); i++)
		table_print_row(out, &table, &readings->list[i]);
	if (readings->count > ROWS_MAX)
		fprintf(out, "and %zu smaller\n", readings->count - ROWS_MAX);
	if (readings->count > 1)
		table_print_total(out, &table, readings);
	close_text(out);
	report_heading(report, "Processes");
	fputs("<pre style=\"white-space: pre\">", report->out);
	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		put_xml_text(report->out, line, SIZE_MAX);
		fputc('\n', report->out);
	}
	fputs("</pre>\n", report->out);
}

void write_page(struct service *service, struct query query __maybe_unused, FILE *out)
{
	const struct report report = { out, .html = true };
	struct readings readings = { 0 };

	service_scan(service);
	readings_take(&readings, service->selection.targets, service->selection.count,
		      READINGS_DETAILS);
	report_begin_page(&report, "pcmalloc serve", service->arguments);
	fputs(links, out);
	put_cautions(&report, service);
	if (!readings.count)
		report_caution(&report, "no selected process is running on pcmalloc");
	put_memory(&report, &service->logbook->history, readings.count > 1);
	if (readings.count) {
		put_findings(&report, &readings);
		put_flame_graph(&report, service);
		put_processes(&report, &readings);
	}
	report_end_page(&report);
}
