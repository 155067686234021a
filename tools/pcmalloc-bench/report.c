// SPDX-License-Identifier: MIT
/* The results as text, or as a page, which also has plots. */
#include "../measure/svg_plot.h"
#include "bench.h"

static bool has_row_of_kind(enum workload_kind kind)
{
	for (const struct row *row = rows; row; row = row->next)
		if (row->workload->kind == kind)
			return true;
	return false;
}

static void report_method(const struct report *report)
{
	report_heading(report,
		       format("pcmalloc-bench %s: medians of %d interleaved runs at scale %g",
			      PCMALLOC_VERSION, settings.runs, settings.scale));
	report_libraries(report, rows->comparison.contenders);
	report_text(report, "spread: slowest run less fastest; ratio: time over the best peer's;");
	report_text(report, "over: memory beyond the live bytes; faults: page faults");
	if (has_row_of_kind(CPU_SWEEP)) {
		report_text(
			report,
			"ideal%: throughput for each CPU, over that at the sweep's first point;");
		report_text(
			report,
			"lock waits: times that a thread slept in the allocator or in a page fault");
	}
	if (settings.cutoff)
		report_text(
			report,
			format("no spread: run once, as it took over %g times the fastest peer's time",
			       settings.cutoff));
	if (!has_row_of_kind(PATTERN))
		return;
	if (idle_rss_is_shown())
		report_text(report,
			    format("idle: RSS %g s after the last free", settings.idle_seconds));
	else if (settings.idle_seconds > 0)
		report_text(
			report,
			format("idle RSS is not shown: allocators take up to %d s to give memory back",
			       DECAY_SECONDS));
}

/* One line, with the kinds of lock that were taken at all. */
static void report_locks(const struct report *report, const struct row *row, int contender)
{
	const char *counts = "";

	for (int kind = 0; kind < NR_LOCK_KINDS; kind++) {
		const char *name = metric_name(lock_metric(kind, LOCK_TAKEN));
		double taken = median(row, contender, lock_metric(kind, LOCK_TAKEN));

		if (taken > 0)
			counts = format("%s  %.*s %.0f/%.0f/%.0f", counts, (int)strcspn(name, "_"),
					name, taken,
					median(row, contender, lock_metric(kind, LOCK_COLLIDED)),
					median(row, contender, lock_metric(kind, LOCK_SLEPT)));
	}
	if (*counts)
		report_text(report,
			    format("locks of %s, taken/collided/slept:%s",
				   row->comparison.contenders->list[contender].name, counts));
}

static void plot_row(FILE *out, const struct comparison *comparison)
{
	svg_plots_begin(out);
	for (int metric = 0; metric < NR_METRICS; metric++)
		if (comparison->metrics[metric].label)
			svg_plot_ratios(out, comparison, metric,
					comparison_baseline(comparison, metric));
	svg_plot_memory_over_time(out, comparison);
	svg_plots_end(out);
}

static void report_row(const struct report *report, const struct row *row)
{
	const struct comparison *comparison = &row->comparison;
	const char *verdict = row_verdict(row);

	report_gap(report);
	report_heading(
		report,
		format("%s: %s%s", row_name(row), row->workload->summary,
		       comparison->baseline ? format(" (ratio to %s)", comparison->baseline) : ""));
	if (row->workload->kind == CPU_SWEEP)
		report_text(report, sweep_cpus_in_words(row->point));
	if (verdict)
		report_text(report, verdict);
	report_table(report, comparison);
	for (int i = 0; i < comparison->contenders->count; i++)
		report_locks(report, row, i);
	if (report->html)
		plot_row(report->out, comparison);
}

static void plot_sweep_metric(FILE *out, const struct row *first, enum metric metric)
{
	double unit = plot_axes[metric].unit;
	struct line_plot plot = {
		.contenders = first->comparison.contenders,
		.title = plot_axes[metric].title,
		.x_label = first->workload->unit,
		.sweep = true,
		.log_y = has_logarithmic_axis(first->workload, metric),
	};

	for (const struct row *row = first; row && row->workload == first->workload;
	     row = row->next) {
		double x = (double)row->point;

		for (int i = 0; i < plot.contenders->count; i++) {
			struct summary runs = comparison_summary(&row->comparison, i, metric);

			line_plot_add(&plot, i,
				      (struct plot_point){ x, runs.median / unit, runs.min / unit,
							   runs.max / unit });
		}
		line_plot_add(
			&plot, IDEAL_CURVE,
			(struct plot_point){ .x = x, .y = ideal_value(row, first, metric) / unit });
	}
	svg_line_plot(out, &plot);
}

static void plot_sweeps(const struct report *page)
{
	for (const struct row *row = rows; row; row = last_row_of_workload(row)->next) {
		const struct workload *workload = row->workload;

		if (row == last_row_of_workload(row))
			continue;
		report_heading(page, format("%s: %s", workload->name, workload->summary));
		report_text(page, "Whiskers span the runs.");
		svg_plots_begin(page->out);
		for (int i = 0; i < plots_of(workload); i++)
			plot_sweep_metric(page->out, row, workload->plotted[i]);
		svg_plots_end(page->out);
	}
}

/* A terminal shows the end of the text, and a browser the start of the page. */
void report_results(const struct report *report, double busy_share)
{
	report_verdict(report, busy_share);
	if (report->html) {
		plot_sweeps(report);
		report_conclusions(report);
	}
	report_method(report);
	if (report->html)
		report_text(report, "A bar beside a ratio is its 95% interval.");
	for (const struct row *row = rows; row; row = row->next)
		report_row(report, row);
	if (!report->html)
		report_conclusions(report);
}

void write_page(FILE *out, const void *context)
{
	const struct session *session = context;
	const struct report page = { out, true };

	report_begin_page(&page, "pcmalloc-bench", session->arguments);
	report_results(&page, session->busy_share);
	report_end_page(&page);
}
