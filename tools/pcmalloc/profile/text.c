// SPDX-License-Identifier: MIT
/* The live bytes of a profile as text: folded stacks for flame graphs, or a report to read. */
#include "formats.h"

#define REPORT_STACKS 10
#define REPORT_DEPTH 12
#define REPORT_SHARES 3

static void put_folded_name(const char *name, FILE *out)
{
	for (; *name; name++)
		fputc(*name == ';' ? '?' : *name, out);
}

void profile_write_folded(const struct profile *profile, FILE *out)
{
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];
		const char **names;

		if (!sample_counts(sample))
			continue;
		names = sample_functions(sample);
		for (const char **name = names; *name; name++) {
			put_folded_name(*name, out);
			fputc(name[1] ? ';' : ' ', out);
		}
		fprintf(out, "%ld\n", sample->live.bytes);
		free(names);
	}
}

static void put_location(const struct location *location, FILE *out)
{
	for (size_t i = 0; i < location->frame_count; i++) {
		const struct frame *frame = &location->frames[i];
		char *function = shorten_function(frame->function);

		fprintf(out, "    %s", function);
		free(function);
		if (frame->file)
			fprintf(out, "  %s:%d", frame->file, frame->line);
		fputc('\n', out);
	}
}

static void put_amount(const struct profile *profile, const struct sample *sample, FILE *out)
{
	struct profile_counts live = sample->live;

	if (profile->kind == PROFILE_IN_USE) {
		fprintf(out, "\n%s (%.0f%%) in %ld blocks\n", format_size(live.bytes).text,
			100.0 * (double)live.bytes / (double)profile->live.bytes, live.objects);
		return;
	}
	fprintf(out, "\n+%s in %+ld blocks", format_size(live.bytes).text, live.objects);
	if (sample->doubt == DOUBT_HEAP_GREW_LESS)
		fputs(", but the heap grew far less: they seem to replace older blocks", out);
	else if (sample->doubt)
		fputs(", but not steadily", out);
	else if (profile->kind == PROFILE_GROWTH)
		fputs(", steadily", out);
	if (!sample->doubt && profile->kind == PROFILE_GROWTH && profile->duration_ms)
		fprintf(out, ": %s an hour",
			format_size(profile_hourly_growth(profile, live.bytes)).text);
	fputc('\n', out);
}

static void put_shares(const struct sample *sample, FILE *out)
{
	size_t holders = 0;

	while (holders < sample->share_count && sample->shares[holders].live.bytes > 0)
		holders++;
	if (!holders)
		return;
	for (size_t i = 0; i < min_size(holders, REPORT_SHARES); i++)
		fprintf(out, "%s%s in %s", i ? ", " : "  ",
			format_size(sample->shares[i].live.bytes).text,
			sample->shares[i].origin->label);
	if (holders > REPORT_SHARES)
		fprintf(out, ", the rest in %zu more", holders - REPORT_SHARES);
	fputc('\n', out);
}

static int by_live_bytes(const void *a, const void *b)
{
	const struct origin *const *left = a, *const *right = b;

	return compare((*right)->live_bytes, (*left)->live_bytes) ?:
		       compare((*left)->pid, (*right)->pid);
}

static void put_origin(const struct origin *origin, FILE *out)
{
	fprintf(out, "%12s %12s  %s\n", format_size(origin->live_bytes).text,
		origin->resident ? format_size((int64_t)origin->resident).text : "-",
		origin->label);
}

static void put_origins(const struct profile *profile, FILE *out)
{
	const struct origin **origins = NULL;
	size_t count = 0;

	for (const struct origin *origin = profile->origins; origin; origin = origin->older)
		if (!origin->dropped && !origin->subtracted)
			*append(origins, count) = origin;
	if (count > 1) {
		qsort(origins, count, sizeof(struct origin *), by_live_bytes);
		fprintf(out, "\n%12s %12s\n",
			profile->kind == PROFILE_GROWTH ? "steady gain" : "in use", "RSS");
		for (size_t i = 0; i < count; i++)
			put_origin(origins[i], out);
	}
	free(origins);
}

void profile_write_text(const struct profile *profile, FILE *out)
{
	char *headline = profile_headline(profile), *coverage = profile_coverage(profile);
	size_t listed = 0;

	fprintf(out, "%s\n", headline);
	if (coverage)
		fprintf(out, "%s\n", coverage);
	if (profile_blind_spot(profile))
		fprintf(out, "%s\n", profile_blind_spot(profile));
	if (profile_is_turning_over(profile))
		fputs("Older blocks are still being replaced, so parts of a cache may seem to grow: watch for longer.\n",
		      out);
	free(headline);
	free(coverage);
	for (size_t i = 0; i < profile->sample_count && listed < REPORT_STACKS; i++) {
		const struct sample *sample = profile->samples[i];

		if (sample->live.bytes <= 0)
			continue;
		listed++;
		put_amount(profile, sample, out);
		if (profile->origin_count > 1)
			put_shares(sample, out);
		for (size_t j = 0; j < min_size(sample->depth, REPORT_DEPTH); j++)
			put_location(sample->locations[j], out);
		if (sample->depth > REPORT_DEPTH)
			fputs("    ...\n", out);
	}
	put_origins(profile, out);
}
