// SPDX-License-Identifier: MIT
/*
 * pcmalloc stats --prometheus. For one bad label node_exporter drops the whole file, and tells only
 * its own log, so labels are checked here.
 */
#include "../commands.h"
#include "options/value.h"
#include "stats.h"

#define LABEL_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

static bool is_utf8(const char *text)
{
	wchar_t letter;
	size_t length = 1;

	while (*text && (length = decode_utf8(text, &letter)))
		text += length;
	return length;
}

static char *copy_trimmed(const char *start, const char *end)
{
	struct span span;

	while (end > start && strchr("\r\n", end[-1]))
		end--;
	span = span_trim((struct span){ start, end });
	return format_string("%.*s", (int)span_length(span), span.start);
}

void stats_add_label(struct stats_request *request, const char *text)
{
	const char *sign = text + strcspn(text, "=:");
	struct label label;

	if (!*sign)
		fail_usage("bad label '%s'; expected NAME=VALUE", text);
	label = (struct label){ copy_trimmed(text, sign),
				copy_trimmed(sign + 1, sign + strlen(sign)) };
	if (!*label.name || ascii_digit(*label.name) || !strncmp(label.name, "__", 2) ||
	    label.name[strspn(label.name, LABEL_LETTERS)])
		fail_usage(
			"bad label name '%s'; use letters, digits and _, and start with a letter",
			label.name);
	/* To Prometheus, that is the same as no label. */
	if (!*label.value)
		fail_usage("the label '%s' is empty", label.name);
	if (!is_utf8(label.value))
		fail_usage("the label '%s' is not UTF-8", label.name);
	*append(request->labels, request->label_count) = label;
}

void stats_check_labels(const struct stats_request *request)
{
	for (size_t i = 0; i < request->label_count; i++) {
		const char *name = request->labels[i].name;

		if (metrics_use_label(name) ||
		    (!request->single && (!strcmp(name, "pid") || !strcmp(name, "name"))))
			fail_usage("the metrics already have a label '%s'; choose another", name);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (!strcmp(request->labels[earlier].name, name))
				fail_usage("the label '%s' is given twice", name);
	}
}

static void put_label(FILE *out, const char *name, const char *value)
{
	fprintf(out, "%s%s=\"", ftell(out) ? "," : "", name);
	for (; *value; value++) {
		if (strchr("\\\"\n", *value))
			fputc('\\', out);
		fputc(*value == '\n' ? 'n' : *value, out);
	}
	fputc('"', out);
}

/* The caller frees them. */
static char *labels_of(const struct stats_request *request, const struct reading *reading)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		fail(EXIT_FAILURE, "out of memory");
	if (!request->single) {
		fprintf(out, "pid=\"%d\"", reading->pid);
		put_label(out, "name", reading->target->name);
	}
	for (size_t i = 0; i < request->label_count; i++)
		put_label(out, request->labels[i].name, request->labels[i].value);
	if (fclose(out) || !text)
		fail(EXIT_FAILURE, "out of memory");
	return text;
}

static void print_gauge(const struct readings *readings, const struct labelled_snapshot *labelled,
			enum gauge gauge, const char *name, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s gauge\n", name, help, name);
	for (size_t i = 0; i < readings->count; i++)
		if (!readings->list[i].unknown[gauge])
			printf("%s{%s} %lu\n", name, labelled[i].labels,
			       readings->list[i].gauges[gauge]);
}

static void print_guard_counter(const struct readings *readings,
				const struct labelled_snapshot *labelled,
				enum guard_outcome outcome)
{
	char *name = format("pcmalloc_guard_%s_total", guard_outcome_words[outcome].key);
	bool declared = false;

	for (size_t i = 0; i < readings->count; i++) {
		if (!readings->list[i].guarding.known)
			continue;
		if (!declared)
			printf("# HELP %s blocks picked for guarding that %s\n# TYPE %s counter\n",
			       name, guard_outcome_words[outcome].reason, name);
		declared = true;
		printf(*labelled[i].labels ? "%s{%s} %lu\n" : "%s%s %lu\n", name,
		       labelled[i].labels, readings->list[i].guarding.total[outcome]);
	}
	free(name);
}

void stats_print_metrics(const struct stats_request *request, const struct readings *readings)
{
	struct labelled_snapshot *labelled = resize_array(NULL, readings->count, sizeof(*labelled));

	for (size_t i = 0; i < readings->count; i++)
		labelled[i] = (struct labelled_snapshot){ &readings->list[i].snapshot,
							  labels_of(request, &readings->list[i]) };
	snapshots_print_metrics(labelled, readings->count, request->flags, write_to_stdout, NULL);
	/* With no labels and no guarding, the metrics are those that the library prints. */
	if ((!request->single || request->label_count) && target_is_process(readings->list->target))
		print_gauge(readings, labelled, GAUGE_RSS, "pcmalloc_process_rss_bytes",
			    "the whole process in RAM, heap or not");
	if (!request->single)
		print_gauge(readings, labelled, GAUGE_PSS, "pcmalloc_heap_pss_bytes",
			    "resident, with each shared page divided among its sharers");
	for (enum guard_outcome outcome = 0; outcome < NR_GUARD_OUTCOMES; outcome++)
		print_guard_counter(readings, labelled, outcome);
	for (size_t i = 0; i < readings->count; i++)
		free((char *)labelled[i].labels);
	free(labelled);
}
