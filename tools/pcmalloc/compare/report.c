// SPDX-License-Identifier: MIT
/* What pcmalloc compare reports: the verdict, then the figures behind it. */
#include "../../measure/output_file.h"
#include "../../measure/report.h"
#include "../../measure/svg_plot.h"
#include "compare.h"

/* Keys may be added within a version. */
#define JSON_FORMAT 1
#define MAX_NOTES 16
#define LABEL_WIDTH 13
/* Below this, a run is mostly the starting of a process. */
#define SHORT_RUN_SECONDS 0.1

struct findings {
	const struct plan *plan;
	const struct comparison *comparison;
	struct verdicts verdicts;
	double busy_share;
};

static struct note {
	const char *text;
	bool is_warning;
} notes[MAX_NOTES];
static size_t nr_notes;

static void keep_note(const char *text, bool is_warning)
{
	text = make_readable(format("%s", text));
	for (size_t i = 0; i < nr_notes; i++)
		if (!strcmp(notes[i].text, text))
			return;
	if (nr_notes < MAX_NOTES)
		notes[nr_notes++] = (struct note){ text, is_warning };
}

void add_note(const char *text)
{
	keep_note(text, false);
}

void add_warning(const char *text)
{
	keep_note(text, true);
}

static const char *verdict_in_words(const struct comparison *comparison,
				    const struct verdict *verdict)
{
	const char *judgement = verdict_judgement(comparison, verdict);
	const char *words = difference_in_words(verdict->difference);

	if (isnan(verdict->difference.ratio))
		words = format("%g against %g; no ratio, as a run gave 0 or less",
			       comparison_median(comparison, verdict->contender, verdict->metric),
			       comparison_median(comparison, verdict->against, verdict->metric));
	/* In the built-in metrics, less is always better. */
	if (judgement && verdict->metric >= FIRST_USER_METRIC)
		words = format("%s, which is %s", words, judgement);
	if (verdict->names_peer)
		words = format("%s: %s", comparison->contenders->list[verdict->against].name,
			       words);
	return words;
}

static void report_verdicts(const struct report *report, const struct findings *findings)
{
	const struct comparison *comparison = findings->comparison;
	const struct verdicts *verdicts = &findings->verdicts;

	if (!verdicts->count)
		report_heading(
			report,
			"No verdict: that takes figures for pcmalloc and for another allocator.");
	for (const struct verdict *v = verdicts->list; v < verdicts->list + verdicts->count; v++) {
		if (v->heading)
			report_heading(report, v->heading);
		report_item(report, LABEL_WIDTH, comparison->metrics[v->metric].label,
			    verdict_in_words(comparison, v));
	}
}

static void report_method(const struct report *report, const struct findings *findings)
{
	const struct comparison *comparison = findings->comparison;
	const struct plan *plan = findings->plan;
	int runs = 0, cpus = cpus_count(&plan->shared_cpus);

	for (int i = 0; i < comparison->contenders->count; i++)
		runs = (int)max_size(runs, comparison->results[i].series[CPU_TIME].count);
	if (plan->paired)
		report_text(report,
			    format("Medians of %d round%s, with all allocators at once on %s.",
				   runs, runs == 1 ? "" : "s",
				   cpus == 1 ? "one CPU" : format("%d CPUs", cpus)));
	else
		report_text(report,
			    format("Medians of %s%d interleaved run%s.",
				   jobs_interrupted() ? "up to " : "", runs, runs == 1 ? "" : "s"));
	report_text(report,
		    format("spread: slowest run less fastest. ratio: %s%s over the best peer's.",
			   plan->metrics[plan->time_metric].label,
			   plan->paired ? ", round by round," : ""));
	report_text(report, "Memory is that of all the processes, with shared pages counted once.");
	report_text(report, "anon: neither files nor shared memory, from samples that can miss a "
			    "short peak.");
	if (plan->load)
		report_text(report, format("%sCPU time, memory and faults are the server's.",
					   plan->paired ? "" : "seconds are the load's; "));
	if (plan->load)
		report_text(report, "under load: CPU seconds without the server's start and stop.");
	if (plan->load && plan->idle_seconds)
		report_text(report, format("idle: %g s after the load.", plan->idle_seconds));
}

static void report_findings(const struct report *report, const struct findings *findings)
{
	report_verdicts(report, findings);
	/* --paired needs no warning of a busy machine, which slows all runs of a round alike. */
	report_conditions(report, findings->plan->paired ? 0 : findings->busy_share);
	for (const struct note *note = notes; note < notes + nr_notes; note++) {
		if (note->is_warning)
			report_caution(report, note->text);
		else
			report_text(report, format("Note: %s.", note->text));
	}
	report_gap(report);
	report_table(report, findings->comparison);
	report_gap(report);
	report_method(report, findings);
}

/* Whom the plots divide by: glibc, or else the first that has figures. */
static int reference_of(const struct comparison *comparison)
{
	int reference = contenders_index(comparison->contenders, "glibc");

	for (int i = 0; i < comparison->contenders->count; i++)
		if (isnan(comparison_median(comparison, reference, CPU_TIME)))
			reference = i;
	return reference;
}

static void write_page(FILE *out, const void *context)
{
	const struct findings *findings = context;
	const struct comparison *comparison = findings->comparison;
	const struct report page = { out, true };

	report_begin_page(&page, "pcmalloc compare", findings->plan->arguments);
	report_findings(&page, findings);
	report_heading(&page, "Ratios with their 95% intervals, and memory over time");
	svg_plots_begin(out);
	for (int metric = 0; metric < comparison->nr_metrics; metric++)
		if (comparison->metrics[metric].label)
			svg_plot_ratios(out, comparison, metric, reference_of(comparison));
	svg_plot_memory_over_time(out, comparison);
	svg_plots_end(out);
	report_heading(&page, "Allocators");
	report_libraries(&page, comparison->contenders);
	report_end_page(&page);
}

static void put_json_verdict(struct json *json, const struct comparison *comparison,
			     const struct verdict *verdict)
{
	json_newline(json);
	json_begin_object(json, NULL);
	json_string(json, "allocator", comparison->contenders->list[verdict->contender].name);
	json_string(json, "against", comparison->contenders->list[verdict->against].name);
	json_string(json, "metric", comparison->metrics[verdict->metric].key);
	json_real(json, "ratio", "%.4f", verdict->difference.ratio);
	json_real(json, "low", "%.4f", difference_low(verdict->difference));
	json_real(json, "high", "%.4f", difference_high(verdict->difference));
	json_string(json, "judgement", verdict_judgement(comparison, verdict));
	json_end_object(json);
}

static void put_json_result(struct json *json, const struct comparison *comparison, int contender)
{
	int glibc = contenders_index(comparison->contenders, "glibc");

	json_newline(json);
	json_begin_object(json, NULL);
	comparison_put_json(json, comparison, contender);
	json_newline(json);
	json_begin_array(json, "differs_from_glibc");
	for (int metric = 0; metric < comparison->nr_metrics; metric++)
		if (difference_is_clear(
			    comparison_difference(comparison, contender, glibc, metric)))
			json_string(json, NULL, comparison->metrics[metric].key);
	json_end_array(json);
	json_end_object(json);
}

static void print_json(const struct findings *findings)
{
	const struct plan *plan = findings->plan;
	struct json json = { .out = stdout };

	report_begin_json(&json, JSON_FORMAT, findings->busy_share);
	json_begin_array(&json, "command");
	for (char **word = plan->command; *word; word++)
		json_string(&json, NULL, *word);
	json_end_array(&json);
	json_string(&json, "load", plan->load);
	fputs(plan->paired ? "true" : "false", json_raw(&json, "paired"));
	json_string(&json, "paired_cpus", plan->paired ? cpus_list(&plan->shared_cpus) : NULL);
	json_newline(&json);
	json_begin_array(&json, "notes");
	for (size_t i = 0; i < nr_notes; i++)
		json_string(&json, NULL, notes[i].text);
	json_end_array(&json);
	json_newline(&json);
	json_begin_array(&json, "verdicts");
	for (size_t i = 0; i < findings->verdicts.count; i++)
		put_json_verdict(&json, findings->comparison, &findings->verdicts.list[i]);
	json_end_array(&json);
	json_newline(&json);
	json_begin_array(&json, "results");
	for (int i = 0; i < findings->comparison->contenders->count; i++)
		put_json_result(&json, findings->comparison, i);
	json_end_array(&json);
	json_end_object(&json);
}

bool print_report(const struct plan *plan, const struct comparison *comparison, double busy_share)
{
	const struct findings findings = { plan, comparison, verdicts_of(comparison), busy_share };
	int length = !plan->paired ? WALL_TIME : plan->load ? LOAD_CPU_TIME : CPU_TIME;
	bool saved;

	if (comparison_median(comparison, 0, length) < SHORT_RUN_SECONDS)
		add_note("runs this short measure little but start-up; give the command more work");
	if (plan->paired && plan->nr_metrics > FIRST_USER_METRIC + !!plan->count_metric)
		add_note(
			"with --paired, a --metric that goes by the clock includes the others' turns");
	/* The page comes first: a reader of standard output may be gone after Ctrl-C. */
	saved = !plan->html || output_file_write(plan->html, write_page, &findings);
	if (plan->json)
		print_json(&findings);
	else
		report_findings(&(struct report){ stdout, false }, &findings);
	free(findings.verdicts.list);
	return saved;
}
