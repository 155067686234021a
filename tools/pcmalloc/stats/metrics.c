// SPDX-License-Identifier: MIT
/*
 * pcmalloc stats --prometheus. For one bad label node_exporter drops the whole file, and tells only
 * its own log, so labels are checked here.
 */
#include "../../common/map.h"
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

/* Whether one of the library's metrics has a label of this name. */
static bool metrics_use_label(const char *name)
{
	static const char *const taken[] = {
		"mode", "lazy_source", "helper", "size", "arena", "id"
	};

	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		if (!strcmp(taken[i], name))
			return true;
	return false;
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
	FILE *out = open_text(&text, &length);

	if (!request->single) {
		fprintf(out, "pid=\"%d\"", reading->pid);
		put_label(out, "name", reading->target->name);
	}
	for (size_t i = 0; i < request->label_count; i++)
		put_label(out, request->labels[i].name, request->labels[i].value);
	close_text(out);
	return text;
}

/* Prometheus wants all the samples of a metric together, so each gathers its lines until the end. */
struct family {
	FILE *out;
	char *text;
	size_t length;
};

struct exposition {
	void *by_name;
	struct family **families; /* in the order of their first lines */
	size_t count;
};

static void write_to_file(void *out, const char *text)
{
	fputs(text, out);
}

void stats_put_metric(FILE *out, const char *name, const char *type, const char *help, u64 value)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n%s %lu\n", name, help, name, type, name, value);
}

static void put_guarding(FILE *out, const struct guarding *guarding)
{
	for (size_t i = 0; guarding->known && i < NR_GUARD_OUTCOMES; i++) {
		char *name = format("pcmalloc_guard_%s_total", guard_outcome_words[i].key);
		char *help =
			format("blocks picked for guarding that %s", guard_outcome_words[i].reason);

		stats_put_metric(out, name, "counter", help, guarding->total[i]);
		free(name);
		free(help);
	}
}

/* Without the request's labels. For one bare PID and no guarding, it is what the library prints. */
static char *metrics_of(const struct stats_request *request, const struct reading *reading)
{
	char *text = NULL;
	size_t length;
	FILE *out = open_text(&text, &length);

	snapshot_print(&reading->snapshot, request->flags, write_to_file, out);
	if ((!request->single || request->label_count) && target_is_process(reading->target) &&
	    !reading->unknown[GAUGE_RSS])
		stats_put_metric(out, "pcmalloc_process_rss_bytes", "gauge",
				 "the whole process in RAM, heap or not",
				 reading->gauges[GAUGE_RSS]);
	if (!request->single && !reading->unknown[GAUGE_PSS])
		stats_put_metric(out, "pcmalloc_heap_pss_bytes", "gauge",
				 "resident, with each shared page divided among its sharers",
				 reading->gauges[GAUGE_PSS]);
	put_guarding(out, &reading->guarding);
	close_text(out);
	return text;
}

/* @line is "NAME VALUE" or "NAME{LABEL} VALUE". */
static void put_sample(FILE *out, const char *line, const char *labels)
{
	int length = (int)strcspn(line, "{ ");
	bool has_own = line[length] == '{';

	if (*labels)
		fprintf(out, "%.*s{%s%s%s\n", length, line, labels, has_own ? "," : "}",
			line + length + has_own);
	else
		fprintf(out, "%s\n", line);
}

/* Each metric in @text starts with its HELP line. */
static void gather(struct exposition *all, char *text, const char *labels)
{
	struct family *family = NULL;
	bool is_new = false;

	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		if (!family || !strncmp(line, "# HELP ", strlen("# HELP "))) {
			void **known = map_slot(&all->by_name, format("%s", line));

			is_new = !*known;
			family = *known = *known ?: zeroed_array(1, sizeof(*family));
			if (is_new) {
				family->out = open_text(&family->text, &family->length);
				*append(all->families, all->count) = family;
			}
		}
		if (*line != '#')
			put_sample(family->out, line, labels);
		else if (is_new)
			fprintf(family->out, "%s\n", line);
	}
}

void stats_print_metrics(const struct stats_request *request, const struct readings *readings,
			 FILE *out)
{
	struct exposition all = { 0 };

	for (size_t i = 0; i < readings->count; i++) {
		char *labels = labels_of(request, &readings->list[i]);
		char *text = metrics_of(request, &readings->list[i]);

		gather(&all, text, labels);
		free(text);
		free(labels);
	}
	for (size_t i = 0; i < all.count; i++) {
		close_text(all.families[i]->out);
		fputs(all.families[i]->text, out);
		free(all.families[i]->text);
	}
	free(all.families);
	map_free(all.by_name);
}
