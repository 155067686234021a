/* SPDX-License-Identifier: MIT */
/* A report, as text or as one HTML page that stands alone. Each tool makes both with one function. */
#ifndef MEASURE_REPORT_H
#define MEASURE_REPORT_H

#include "comparison.h"

/* For a column of names, outside a table. */
#define NAME_WIDTH 20

struct report {
	FILE *out;
	bool html;
};

/* The page names the command line, which is @tool and then @arguments, and the machine. */
void report_begin_page(const struct report *report, const char *tool, char *const *arguments);
void report_end_page(const struct report *report);

/* All text is taken as it is, and never as markup. */
void report_heading(const struct report *report, const char *text);
void report_text(const struct report *report, const char *text);
void report_caution(const struct report *report, const char *text);
/* An indented line, whose @label is padded to @width. */
void report_item(const struct report *report, int width, const char *label, const char *text);
/* An empty line in text. A page has its own margins. */
void report_gap(const struct report *report);
/* The medians: a row for each contender, and a column for each metric that any of them has. */
void report_table(const struct report *report, const struct comparison *comparison);
/* Warns if the machine was busy or the tool was interrupted. Returns whether it did. */
bool report_conditions(const struct report *report, double busy_share);
/* Each contender's library. */
void report_libraries(const struct report *report, const struct contenders *contenders);

/* Opens the outermost object, with the keys that both tools have. */
void report_begin_json(struct json *json, int format_version, double busy_share);

#endif
