// SPDX-License-Identifier: MIT
/* What pcmalloc compare prints: the verdict, then the figures behind it. */
#include "compare.h"

/* Keys may be added within a version. */
#define JSON_FORMAT 1
#define MAX_NOTES 16
/* Below this, a run is mostly the starting of a process. */
#define SHORT_RUN_SECONDS 0.1

static const struct {
	const char *key, *heading;
	const char *subject; /* of a verdict; NULL if it gets none */
	double unit;
	int decimals;
} measures[NR_MEASURES] = {
	[WALL_TIME] = { "seconds", "seconds", "time", 1, 3 },
	[CPU_TIME] = { "cpu_seconds", "CPU seconds", "CPU time", 1, 3 },
	[PEAK_MEMORY] = { "peak_bytes", "peak MiB", "peak memory", MiB, 1 },
	[PEAK_ANONYMOUS] = { "peak_anonymous_bytes", "anonymous", NULL, MiB, 1 },
	[IDLE_MEMORY] = { "idle_bytes", "idle MiB", "idle memory", MiB, 1 },
	[IDLE_ANONYMOUS] = { "idle_anonymous_bytes", "anonymous", NULL, MiB, 1 },
};

static const char *notes[MAX_NOTES];
static size_t nr_notes;

void add_note(const char *text)
{
	for (size_t i = 0; i < nr_notes; i++)
		if (!strcmp(notes[i], text))
			return;
	if (nr_notes < MAX_NOTES)
		notes[nr_notes++] = text;
}

static double median_of(const struct contender *contender, enum measure measure)
{
	return contender->error ? NAN : series_summary(&contender->measures[measure]).median;
}

static const struct contender *named(const struct field *field, const char *name)
{
	for (size_t i = 0; i < field->count; i++)
		if (!field->contenders[i].error && !strcmp(field->contenders[i].name, name))
			return &field->contenders[i];
	return NULL;
}

/* The best of those that are neither pcmalloc nor glibc, or NULL. */
static const struct contender *best_other(const struct field *field, enum measure measure)
{
	const struct contender *best = NULL;
	double least = INFINITY;

	for (const struct contender *c = field->contenders; c < field->contenders + field->count;
	     c++) {
		if (c != named(field, "pcmalloc") && c != named(field, "glibc") &&
		    median_of(c, measure) < least) {
			least = median_of(c, measure);
			best = c;
		}
	}
	return best;
}

static struct difference difference_of(const struct contender *ours, const struct contender *theirs,
				       enum measure measure)
{
	return series_difference(&ours->measures[measure], &theirs->measures[measure]);
}

static void print_verdict(const struct field *field)
{
	const struct contender *ours = named(field, "pcmalloc"), *glibc = named(field, "glibc");

	if (!ours || (!glibc && !best_other(field, WALL_TIME))) {
		puts("No verdict: that takes figures for pcmalloc and for another allocator.");
		return;
	}
	if (glibc)
		puts("Verdict: pcmalloc against glibc");
	for (int m = 0; glibc && m < NR_MEASURES; m++)
		if (measures[m].subject && ours->measures[m].count)
			printf("  %-13s%s\n", measures[m].subject,
			       difference_in_words(difference_of(ours, glibc, m)));
	if (best_other(field, WALL_TIME))
		printf("%s against the best of the others\n", glibc ? "and" : "Verdict: pcmalloc");
	for (int m = 0; m < NR_MEASURES; m++) {
		const struct contender *other = best_other(field, m);

		if (measures[m].subject && other)
			printf("  %-13s%s: %s\n", measures[m].subject, other->name,
			       difference_in_words(difference_of(ours, other, m)));
	}
}

static void print_figure(double value, const char *heading, int decimals)
{
	if (isnan(value))
		printf("  %*s", (int)strlen(heading), "-");
	else
		printf("  %*.*f", (int)strlen(heading), decimals, value);
}

static void print_table(const struct plan *plan, const struct field *field)
{
	int shown = plan->load && plan->idle_seconds ? NR_MEASURES : IDLE_MEMORY, width = 0;

	for (size_t i = 0; i < field->count; i++)
		width = MAX(width, (int)strlen(field->contenders[i].name));
	printf("\n%*s", width, "");
	for (int m = 0; m < shown; m++)
		printf("  %s%s", measures[m].heading, m == WALL_TIME ? "  spread%" : "");
	putchar('\n');
	for (const struct contender *c = field->contenders; c < field->contenders + field->count;
	     c++) {
		printf("%-*s", width, c->name);
		if (c->error)
			printf("  failed: %s", c->error);
		for (int m = 0; !c->error && m < shown; m++) {
			print_figure(median_of(c, m) / measures[m].unit, measures[m].heading,
				     measures[m].decimals);
			if (m == WALL_TIME)
				print_figure(series_spread(&c->measures[m]) * 100, "spread%", 0);
		}
		putchar('\n');
	}
	printf("\nMedians of %d interleaved runs. spread: slowest run less fastest. Memory is that of all\n"
	       "the processes, with shared pages counted once; anonymous: the part that is neither files\n"
	       "nor shared memory, from samples that can miss a short peak.\n",
	       plan->runs);
	if (plan->load)
		puts("seconds are the load's; the other figures are the server's.");
	if (shown == NR_MEASURES)
		printf("idle: %g s after the load.\n", plan->idle_seconds);
}

static void print_json_result(const struct contender *contender, const struct contender *glibc)
{
	const char *separator = "";

	put_json_string(stdout, "  {\"allocator\": ", contender->name);
	put_json_string(stdout, ", \"library\": ", contender->source);
	put_json_string(stdout, ", \"error\": ", contender->error);
	fputs(", \"metrics\": {", stdout);
	for (int m = 0; m < NR_MEASURES; m++) {
		if (isnan(median_of(contender, m)))
			continue;
		printf("%s\n    \"%s\": ", separator, measures[m].key);
		series_put_json(stdout, &contender->measures[m]);
		separator = ",";
	}
	fputs("},\n   \"differs_from_glibc\": [", stdout);
	separator = "";
	for (int m = 0; glibc && !contender->error && m < NR_MEASURES; m++) {
		if (difference_is_clear(difference_of(contender, glibc, m))) {
			put_json_string(stdout, separator, measures[m].key);
			separator = ", ";
		}
	}
	fputs("]}", stdout);
}

static void print_json(const struct plan *plan, const struct field *field, double busy_share)
{
	printf("{\n\"format\": %d,\n\"pcmalloc\": \"%s\",\n\"command\": [", JSON_FORMAT,
	       PCMALLOC_VERSION);
	for (size_t i = 0; plan->command[i]; i++)
		put_json_string(stdout, i ? ", " : "", plan->command[i]);
	put_json_string(stdout, "],\n\"load\": ", plan->load);
	printf(",\n\"busy_share\": %.3f,\n\"notes\": [", busy_share);
	for (size_t i = 0; i < nr_notes; i++)
		put_json_string(stdout, i ? ", " : "", notes[i]);
	fputs("],\n\"results\": [", stdout);
	for (size_t i = 0; i < field->count; i++) {
		puts(i ? "," : "");
		print_json_result(&field->contenders[i], named(field, "glibc"));
	}
	puts("\n]}");
}

void print_report(const struct plan *plan, const struct field *field, double busy_share)
{
	const char *warning = busy_warning(busy_share);

	if (median_of(&field->contenders[0], WALL_TIME) < SHORT_RUN_SECONDS)
		add_note("runs this short measure little but start-up; give the command more work");
	if (plan->json) {
		print_json(plan, field, busy_share);
		return;
	}
	print_verdict(field);
	if (warning)
		printf("Warning: %s.\n", warning);
	for (size_t i = 0; i < nr_notes; i++)
		printf("Note: %s.\n", notes[i]);
	print_table(plan, field);
}
