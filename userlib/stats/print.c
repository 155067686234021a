// SPDX-License-Identifier: MIT
/*
 * A snapshot as text, JSON or Prometheus metrics. Only numbers and our own words are printed,
 * so nothing needs escaping, whatever process the snapshot came from.
 */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/size_text.h"
#include "stats/residency.h"
#include "stats/snapshot.h"

struct printer {
	const struct snapshot *snapshot;
	unsigned int flags;
	text_writer *write;
	void *context;
};

struct column {
	char name[15];
	u8 type;
};

static const struct detail_layout {
	char name[8], subject[8];
	unsigned int flag, width;
	struct column columns[DETAIL_COLUMNS];
} layouts[DETAIL_COUNT] = {
	[DETAIL_CLASSES] = { "classes",
			     "class",
			     PCMALLOC_STATS_CLASSES,
			     4,
			     { { "size", FIGURE_GAUGE },
			       { "allocated", FIGURE_BYTES },
			       { "cached", FIGURE_BYTES },
			       { "fragmented", FIGURE_BYTES } } },
	[DETAIL_ARENAS] = { "arenas",
			    "arena",
			    PCMALLOC_STATS_ARENAS,
			    5,
			    { { "arena", FIGURE_GAUGE },
			      { "active", FIGURE_BYTES },
			      { "dirty", FIGURE_BYTES },
			      { "lazy", FIGURE_BYTES },
			      { "huge", FIGURE_BYTES } } },
	[DETAIL_CPUS] = { "cpus",
			  "cpu",
			  PCMALLOC_STATS_CPUS,
			  5,
			  { { "id", FIGURE_GAUGE },
			    { "cached", FIGURE_BYTES },
			    { "capacity", FIGURE_BYTES },
			    { "refills", FIGURE_COUNTER },
			    { "flushes", FIGURE_COUNTER } } },
};

__printf(2, 3) static void print(const struct printer *printer, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printer->write(printer->context, text);
}

static const char *mode_name(u64 mode)
{
	if (mode == PCMALLOC_MODE_RSEQ_CID)
		return "rseq-cid";
	return mode == PCMALLOC_MODE_RSEQ_CPU ? "rseq-cpu" : "fallback";
}

static const struct helper_text {
	char word[12], reason[64];
} helper_texts[] = {
	[PCMALLOC_HELPER_NO_THREADS] = { "no-threads", "the program has no second thread" },
	[PCMALLOC_HELPER_RUNNING] = { "running", "idle memory goes back" },
	[PCMALLOC_HELPER_OFF] = { "off", "purge_thread:off is set" },
	[PCMALLOC_HELPER_REFUSED] = { "refused", "the system allowed no further thread" },
	[PCMALLOC_HELPER_PENDING] = { "pending",
				      "it starts when the program next creates a thread" },
};

static const struct helper_text *helper_text(u64 state)
{
	return &helper_texts[state < ARRAY_SIZE(helper_texts) ? state : 0];
}

/* NULL if the figure is a number. */
static const char *figure_word(const struct figure *figure, u64 value)
{
	if (figure->type == FIGURE_MODE)
		return mode_name(value);
	if (figure->type == FIGURE_HELPER)
		return helper_text(value)->word;
	return figure->type == FIGURE_SOURCE ? residency_source_name(value) : NULL;
}

/* "allocated" of "bytes.allocated". */
static const char *member_name(const struct figure *figure)
{
	const char *dot = strchr(figure->name, '.');

	return dot ? dot + 1 : figure->name;
}

/* The length of "bytes" in "bytes.allocated"; 0 outside a group. */
static int group_length(const struct figure *figure)
{
	const char *dot = strchr(figure->name, '.');

	return dot ? (int)(dot - figure->name) : 0;
}

static struct size_text figure_amount(enum figure_type type, u64 value)
{
	struct size_text out;

	if (type == FIGURE_BYTES)
		return size_text(false, value, SIZE_IN_COLUMN);
	snprintf(out.text, sizeof(out.text), "%" PRIu64, value);
	return out;
}

/* The place of a figure in the summary's sum, or 0 if it has none. */
static char sum_sign(const struct figure *figure)
{
	switch (figure->offset) {
	case offsetof(struct pcmalloc_stats, allocated):
		return ' ';
	case offsetof(struct pcmalloc_stats, cached)... offsetof(struct pcmalloc_stats, padding):
		return '+';
	case offsetof(struct pcmalloc_stats, nonresident):
		return '-';
	case offsetof(struct pcmalloc_stats, resident):
		return '=';
	default:
		return 0;
	}
}

static void text_locks(const struct printer *printer)
{
	const char *before = "locks taken/collided/slept:";

	/* Each kind of lock has three figures in a row, such as "bin_lock.taken". */
	for (const struct figure *taken = figures; taken < figures + figure_count; taken++) {
		const struct pcmalloc_stats *totals = &printer->snapshot->totals;

		if (strcmp(member_name(taken), "taken") != 0 ||
		    (printer->snapshot->unknown & 7 * FIGURE_BIT_AT(taken->offset)))
			continue;
		print(printer, "%s %.*s %" PRIu64 "/%" PRIu64 "/%" PRIu64, before,
		      (int)strcspn(taken->name, "_"), taken->name, figure_value(totals, taken),
		      figure_value(totals, taken + 1), figure_value(totals, taken + 2));
		before = ",";
	}
	if (*before == ',')
		print(printer, "\n");
}

/* "label: value" and then @after. A figure that is not known has "?" for its value. */
#define TEXT_FIGURE(label, field, type, after) \
	print(printer, label ": %s" after,     \
	      snapshot_knows(snapshot, field) ? figure_amount(type, totals->field).text : "?")

static void text_summary(const struct printer *printer)
{
	const struct snapshot *snapshot = printer->snapshot;
	const struct pcmalloc_stats *totals = &snapshot->totals;

	if (snapshot_knows(snapshot, mode))
		print(printer, "mode: %s\n", mode_name(totals->mode));
	for (const struct figure *figure = figures; figure < figures + figure_count; figure++)
		if (sum_sign(figure) && figure_known(snapshot, figure))
			print(printer, "%c %-12s %11s  %s\n", sum_sign(figure), member_name(figure),
			      figure_amount(FIGURE_BYTES, figure_value(totals, figure)).text,
			      figure->help);
	TEXT_FIGURE("mapped", mapped, FIGURE_BYTES, ", ");
	TEXT_FIGURE("arenas", arenas, FIGURE_GAUGE, "\n");
	if (snapshot_knows(snapshot, helper))
		print(printer, "helper thread: %s (%s)\n", helper_text(totals->helper)->word,
		      totals->helper == PCMALLOC_HELPER_NO_THREADS &&
				      snapshot_heap_is_unused(snapshot) ?
			      "no call of malloc has reached pcmalloc" :
			      helper_text(totals->helper)->reason);
	/* An unknown figure is zero. */
	if (totals->credit)
		print(printer,
		      "credit: %s of free pages beyond dirty_ratio, since the peak recurs\n",
		      figure_amount(FIGURE_BYTES, totals->credit).text);
	if (totals->limit)
		print(printer, "limit: %s\n", figure_amount(FIGURE_BYTES, totals->limit).text);
	if (totals->lazy && snapshot_knows(snapshot, lazy_held))
		print(printer, "lazily freed: %s held, %s reclaimed (source: %s)\n",
		      figure_amount(FIGURE_BYTES, totals->lazy_held).text,
		      figure_amount(FIGURE_BYTES, totals->lazy_reclaimed).text,
		      residency_source_name(totals->lazy_source));
	else if (!totals->lazy && snapshot_knows(snapshot, lazy))
		print(printer, "lazily freed: none (source: %s)\n",
		      residency_source_name(totals->lazy_source));
	TEXT_FIGURE("caches", caches, FIGURE_GAUGE, ", ");
	TEXT_FIGURE("refills", refills, FIGURE_COUNTER, ", ");
	TEXT_FIGURE("flushes", flushes, FIGURE_COUNTER, ", ");
	TEXT_FIGURE("restarts", restarts, FIGURE_COUNTER, "\n");
	text_locks(printer);
	/* Only the module counts switches and migrations. */
	if (totals->switches)
		print(printer,
		      "attached threads: %" PRIu64 ", switches: %" PRIu64 ", migrations: %" PRIu64
		      "\n",
		      totals->attached, totals->switches, totals->migrations);
	else if (totals->attached)
		print(printer, "attached threads: %" PRIu64 "\n", totals->attached);
	if (!snapshot_knows(snapshot, lazy_source))
		print(printer, "left out: what a core does not record, such as resident bytes\n");
	else if (snapshot->unknown)
		print(printer, "left out: figures that this process's library does not describe\n");
}

static void text_detail(const struct printer *printer, enum detail detail)
{
	const struct details *details = printer->snapshot->details;
	const struct detail_layout *layout = &layouts[detail];

	print(printer, "\n");
	for (size_t column = 0; column < layout->width; column++)
		print(printer, "%13s", layout->columns[column].name);
	print(printer, "\n");
	for (size_t row = 0; row < details->count[detail]; row++) {
		for (size_t column = 0; column < layout->width; column++)
			print(printer, " %12s",
			      figure_amount(layout->columns[column].type,
					    details->rows[detail][row][column])
				      .text);
		print(printer, "\n");
	}
}

static void json_summary(const struct printer *printer)
{
	const struct figure *open = NULL; /* the first member of the group that is open */

	print(printer, "\"format\": %d", JSON_FORMAT_VERSION);
	for (const struct figure *figure = figures; figure < figures + figure_count; figure++) {
		u64 value = figure_value(&printer->snapshot->totals, figure);
		const char *word = figure_word(figure, value);
		int group = group_length(figure);

		if (!figure_known(printer->snapshot, figure))
			continue;
		if (open && strncmp(figure->name, open->name, group_length(open) + 1)) {
			print(printer, "}");
			open = NULL;
		}
		print(printer, ", ");
		if (group && !open) {
			print(printer, "\"%.*s\": {", group, figure->name);
			open = figure;
		}
		if (word)
			print(printer, "\"%s\": \"%s\"", member_name(figure), word);
		else
			print(printer, "\"%s\": %" PRIu64, member_name(figure), value);
	}
	if (open)
		print(printer, "}");
}

static void json_detail(const struct printer *printer, enum detail detail)
{
	const struct details *details = printer->snapshot->details;
	const struct detail_layout *layout = &layouts[detail];

	print(printer, ", \"%s\": [", layout->name);
	for (size_t row = 0; row < details->count[detail]; row++) {
		print(printer, "%s", row ? ", {" : "{");
		for (size_t column = 0; column < layout->width; column++)
			print(printer, "%s\"%s\": %" PRIu64, column ? ", " : "",
			      layout->columns[column].name, details->rows[detail][row][column]);
		print(printer, "}");
	}
	print(printer, "]");
}

struct metric {
	char name[64];
};

/* Prints a metric's comment lines. @group, of @length, may be empty. */
static struct metric declare_metric(const struct printer *printer, const char *group, int length,
				    const char *member, enum figure_type type, const char *help)
{
	static const char suffixes[][8] = { [FIGURE_BYTES] = "_bytes",
					    [FIGURE_COUNTER] = "_total",
					    [FIGURE_MODE] = "_info",
					    [FIGURE_SOURCE] = "_info",
					    [FIGURE_HELPER] = "_info" };
	struct metric metric;

	/* Prometheus keeps the ending "_count" for histograms. */
	snprintf(metric.name, sizeof(metric.name), "pcmalloc_%.*s%s%.24s%.8s", length, group,
		 length ? "_" : "", strcmp(member, "count") ? member : "instances", suffixes[type]);
	print(printer, "# HELP %s %s\n# TYPE %s %s\n", metric.name, help, metric.name,
	      type == FIGURE_COUNTER ? "counter" : "gauge");
	return metric;
}

static void prometheus_summary(const struct printer *printer)
{
	for (const struct figure *figure = figures; figure < figures + figure_count; figure++) {
		int group = figure->type == FIGURE_BYTES ? 0 : group_length(figure);
		u64 value = figure_value(&printer->snapshot->totals, figure);
		const char *word = figure_word(figure, value);
		struct metric metric;

		if (!figure_known(printer->snapshot, figure))
			continue;
		metric = declare_metric(printer, figure->name, group, member_name(figure),
					figure->type, figure->help);
		if (word)
			print(printer, "%s{%s=\"%s\"} 1\n", metric.name, figure->name, word);
		else
			print(printer, "%s %" PRIu64 "\n", metric.name, value);
	}
}

static void prometheus_detail(const struct printer *printer, enum detail detail)
{
	const struct details *details = printer->snapshot->details;
	const struct detail_layout *layout = &layouts[detail];

	for (size_t i = 1; i < layout->width; i++) {
		const struct column *column = &layout->columns[i];
		char help[64];
		struct metric metric;

		snprintf(help, sizeof(help), "%s, by %s", column->name, layout->subject);
		metric = declare_metric(printer, layout->subject, (int)strlen(layout->subject),
					column->name, column->type, help);
		for (size_t row = 0; row < details->count[detail]; row++)
			print(printer, "%s{%s=\"%" PRIu64 "\"} %" PRIu64 "\n", metric.name,
			      layout->columns[0].name, details->rows[detail][row][0],
			      details->rows[detail][row][i]);
	}
}

static void print_with(const struct printer *printer, void (*summary)(const struct printer *),
		       void (*rows)(const struct printer *, enum detail))
{
	const struct snapshot *snapshot = printer->snapshot;

	summary(printer);
	for (enum detail detail = 0; snapshot->details && detail < DETAIL_COUNT; detail++)
		if (printer->flags & ~snapshot->unknown_details & layouts[detail].flag)
			rows(printer, detail);
}

void snapshot_print_members(const struct snapshot *snapshot, unsigned int flags, text_writer *write,
			    void *context)
{
	const struct printer printer = { snapshot, flags, write, context };

	print_with(&printer, json_summary, json_detail);
}

void snapshot_print(const struct snapshot *snapshot, unsigned int flags, text_writer *write,
		    void *context)
{
	const struct printer printer = { snapshot, flags, write, context };

	if (flags & PCMALLOC_STATS_JSON) {
		write(context, "{");
		snapshot_print_members(snapshot, flags, write, context);
		write(context, "}\n");
	} else if (flags & PCMALLOC_STATS_PROMETHEUS) {
		print_with(&printer, prometheus_summary, prometheus_detail);
	} else {
		print_with(&printer, text_summary, text_detail);
	}
}
