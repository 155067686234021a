// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <time.h>

#include "../common/text.h"
#include "busy.h"
#include "machine.h"
#include "report.h"

/* The Content-Security-Policy keeps the page from running or fetching anything. */
static const char page_head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
	"body { font: 15px/1.45 system-ui, sans-serif; color: #1b1b1b; background: #fff;\n"
	"  max-width: 74em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
	"h1 { font-size: 1.5em } h2 { font-size: 1.1em; margin: 1.6em 0 .4em } p { margin: .3em 0 }\n"
	"pre { background: #f3f3f3; padding: .6em .8em; white-space: pre-wrap }\n"
	".warning { background: #fff3cd; border-left: 4px solid #e69f00; padding: .4em .8em;\n"
	"  margin: .8em 0 }\n"
	".item { display: grid; grid-template-columns: minmax(6em, 11em) 1fr; gap: 1em;\n"
	"  margin: 0 0 0 1em }\n"
	".table { overflow-x: auto; margin: 1em 0 }\n"
	"table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .2em .55em; text-align: right; white-space: nowrap;\n"
	"  border-bottom: 1px solid #ddd }\n"
	"th:first-child, td[colspan] { text-align: left } td[colspan] { white-space: normal }\n"
	"tbody th { font-weight: normal; white-space: normal; min-width: 10em }\n"
	".plots { display: grid; gap: 0 2em;\n"
	"  grid-template-columns: repeat(auto-fill, minmax(min(28em, 100%), 1fr)) }\n"
	"figure { margin: .8em 0; font-size: .9em } figcaption { font-weight: 600 }\n"
	"svg { display: block; width: 100%; overflow: visible } svg text { font-size: 12px; fill: #555 }\n"
	".intervals { display: grid; grid-template-columns: fit-content(40%) 1fr auto; gap: 0 1em;\n"
	"  align-items: center }\n"
	".legend span { margin-right: 1.2em; display: inline-block }\n"
	".legend i { display: inline-block; width: 1.2em; margin-right: .3em; vertical-align: middle;\n"
	"  border-top: 3px solid }\n"
	"</style>\n";

static void put_element(FILE *out, const char *tag, const char *attributes, const char *text)
{
	fprintf(out, "<%s%s>", tag, attributes);
	put_xml_text(out, text, SIZE_MAX);
	fprintf(out, "</%s>", tag);
}

/* In text, a paragraph is a line. */
static void put_paragraph(const struct report *report, const char *tag, const char *attributes,
			  const char *text)
{
	if (report->html)
		put_element(report->out, tag, attributes, text);
	else
		fputs(text, report->out);
	fputc('\n', report->out);
}

/* Quotes @argument, so that the page's command can be pasted into a shell. */
static void put_argument(FILE *out, const char *argument)
{
	bool plain = *argument && !argument[strspn(argument, PLAIN_IN_SHELL)];

	fputs(plain ? " " : " '", out);
	while (*argument) {
		size_t length = strcspn(argument, "'\n\t");

		put_xml_text(out, argument, length);
		argument += length;
		if (*argument == '\'')
			fputs("'\\'", out);
		if (*argument)
			fputc(*argument++, out);
	}
	fputs(plain ? "" : "'", out);
}

void report_begin_page(const struct report *report, const char *tool, char *const *arguments)
{
	time_t now = time(NULL);
	char date[32];

	strftime(date, sizeof(date), "%F %R UTC", gmtime(&now));
	fputs(page_head, report->out);
	put_paragraph(report, "title", "", tool);
	fputs("</head>\n<body>\n", report->out);
	put_paragraph(report, "h1", "", tool);
	fprintf(report->out, "<pre>%s", tool);
	while (*arguments)
		put_argument(report->out, *arguments++);
	fputs("</pre>\n", report->out);
	report_text(report,
		    format("%s. pcmalloc %s, %s.", machine_in_words(), PCMALLOC_VERSION, date));
}

void report_end_page(const struct report *report)
{
	fputs("</body>\n</html>\n", report->out);
}

void report_heading(const struct report *report, const char *text)
{
	put_paragraph(report, "h2", "", text);
}

void report_text(const struct report *report, const char *text)
{
	put_paragraph(report, "p", "", text);
}

void report_caution(const struct report *report, const char *text)
{
	put_paragraph(report, "p", " class=\"warning\"", format("Warning: %s.", text));
}

void report_item(const struct report *report, int width, const char *label, const char *text)
{
	if (!report->html) {
		fprintf(report->out, "  %-*s%s%s\n", width - 1, label, *text ? " " : "", text);
		return;
	}
	fputs("<p class=\"item\">", report->out);
	put_element(report->out, "span", "", label);
	put_element(report->out, "span", "", text);
	fputs("</p>\n", report->out);
}

void report_gap(const struct report *report)
{
	if (!report->html)
		fputc('\n', report->out);
}

bool report_conditions(const struct report *report, double busy_share)
{
	const char *busy = busy_warning(busy_share);

	if (jobs_interrupted())
		report_caution(report, "interrupted, so these are only the runs that had finished");
	if (busy)
		report_caution(report, busy);
	return busy || jobs_interrupted();
}

void report_libraries(const struct report *report, const struct contenders *contenders)
{
	for (const struct contender *c = contenders->list; c < contenders->list + contenders->count;
	     c++)
		if (c->library)
			report_item(report, NAME_WIDTH, c->name,
				    make_readable(format("%s%s%s", c->library,
							 c->meaning ? ", with " : "",
							 c->meaning ?: "")));
}

void report_begin_json(struct json *json, int format_version, double busy_share)
{
	json_begin_object(json, NULL);
	json_unsigned(json, "format", format_version);
	json_string(json, "pcmalloc", PCMALLOC_VERSION);
	json_newline(json);
	machine_put_json(json);
	json_newline(json);
	json_real(json, "busy_share", "%.3f", busy_share);
	fputs(jobs_interrupted() ? "true" : "false", json_raw(json, "interrupted"));
	json_newline(json);
}

/* A page of 1,200 pixels has room for this many characters in a row of a table. */
#define PAGE_CHARACTERS 112
#define COLUMN_GAP 2

struct column {
	const char *heading, *cells[MAX_CONTENDERS];
	int width;
};

struct columns {
	int count;
	struct column list[MAX_METRICS + 2]; /* with the spread and the ratio */
};

static const char *figure_in_words(double value, int decimals)
{
	if (decimals == SIGNIFICANT_DIGITS && fabs(value) < 1000)
		return format("%.4g", value);
	return format("%.*f", decimals == SIGNIFICANT_DIGITS ? 0 : decimals, value);
}

/* A column with no figure at all is left out. */
static void add_column(struct columns *columns, const char *heading, const double *values, int rows,
		       int decimals)
{
	struct column column = { .heading = heading, .width = (int)strlen(heading) };
	bool measured = false;

	for (int i = 0; i < rows; i++) {
		measured |= !isnan(values[i]);
		column.cells[i] = isnan(values[i]) ? "-" : figure_in_words(values[i], decimals);
		column.width = (int)max_size(column.width, strlen(column.cells[i]));
	}
	if (measured)
		columns->list[columns->count++] = column;
}

static void fill_columns(struct columns *columns, const struct comparison *comparison)
{
	double medians[MAX_CONTENDERS], spreads[MAX_CONTENDERS], ratios[MAX_CONTENDERS];
	int rows = comparison->contenders->count;

	for (int metric = 0; metric < comparison->nr_metrics; metric++) {
		const struct metric_info *info = &comparison->metrics[metric];

		if (!info->heading)
			continue;
		for (int i = 0; i < rows; i++) {
			medians[i] = comparison_median(comparison, i, metric) / info->unit;
			spreads[i] = series_spread(&comparison->results[i].series[metric]) * 100;
			ratios[i] = comparison_to_baseline(comparison, i, metric).ratio;
		}
		add_column(columns, info->heading, medians, rows, info->decimals);
		if (metric == comparison->time_metric) {
			add_column(columns, "spread%", spreads, rows, 0);
			add_column(columns, "ratio", ratios, rows, 2);
		}
	}
}

static void put_text_table(FILE *out, const struct comparison *comparison,
			   const struct columns *columns)
{
	const struct contenders *contenders = comparison->contenders;
	int width = 0;

	for (int i = 0; i < contenders->count; i++)
		width = (int)max_size(width, strlen(contenders->list[i].name));
	fprintf(out, "%*s", width, "");
	for (int c = 0; c < columns->count; c++)
		fprintf(out, "  %*s", columns->list[c].width, columns->list[c].heading);
	for (int i = 0; i < contenders->count; i++) {
		const char *error = comparison->results[i].error;

		fprintf(out, "\n%-*s", width, contenders->list[i].name);
		if (error)
			fprintf(out, "  failed: %s", make_readable(format("%s", error)));
		for (int c = 0; !error && c < columns->count; c++)
			fprintf(out, "  %*s", columns->list[c].width, columns->list[c].cells[i]);
	}
	fputc('\n', out);
}

static void put_html_table(FILE *out, const struct comparison *comparison,
			   const struct column *columns, int count)
{
	fputs("<div class=\"table\"><table>\n<thead><tr><th>allocator</th>", out);
	for (int c = 0; c < count; c++)
		put_element(out, "th", "", columns[c].heading);
	fputs("</tr></thead>\n<tbody>\n", out);
	for (int i = 0; i < comparison->contenders->count; i++) {
		const char *error = comparison->results[i].error;

		fputs("<tr>", out);
		put_element(out, "th", "", comparison->contenders->list[i].name);
		if (error)
			put_element(out, "td", format(" colspan=\"%d\"", count ?: 1),
				    format("failed: %s", error));
		for (int c = 0; !error && c < count; c++)
			put_element(out, "td", "", columns[c].cells[i]);
		fputs("</tr>\n", out);
	}
	fputs("</tbody></table></div>\n", out);
}

/* Columns that do not fit go into further tables, since those behind a scrollbar are overlooked. */
static void put_html_tables(FILE *out, const struct comparison *comparison,
			    const struct columns *columns)
{
	int first = 0, width = NAME_WIDTH;

	for (int c = 0; c < columns->count; c++) {
		width += columns->list[c].width + COLUMN_GAP;
		if (width > PAGE_CHARACTERS) {
			put_html_table(out, comparison, columns->list + first, c - first);
			first = c;
			width = NAME_WIDTH + columns->list[c].width + COLUMN_GAP;
		}
	}
	put_html_table(out, comparison, columns->list + first, columns->count - first);
}

void report_table(const struct report *report, const struct comparison *comparison)
{
	struct columns columns = { 0 };

	fill_columns(&columns, comparison);
	if (report->html)
		put_html_tables(report->out, comparison, &columns);
	else
		put_text_table(report->out, comparison, &columns);
}
