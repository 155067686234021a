// SPDX-License-Identifier: MIT
/* A profile as text: folded stacks for flame graphs, or a report to read. */
#include <math.h>

#include "account.h"
#include "formats.h"

#define REPORT_STACKS 10
#define REPORT_DEPTH 12
#define REPORT_SHARES 3
/* Whatever its rank, a stack is listed if it has this share of the churn or of the RSS's growth. */
#define HEAVY_PERCENT 10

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
		fprintf(out, "%.0f\n",
			ceil(profile_shown(profile,
					   (double)profile_weight(profile, sample->live))));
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

static double percent_of(int64_t part, int64_t whole)
{
	return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void put_count(const struct profile *profile, int64_t count, bool of_calls, FILE *out)
{
	char *amount = profile_amount(profile, (double)count, of_calls);

	fputs(amount, out);
	free(amount);
}

static void put_churn(const struct profile *profile, struct profile_counts churn, FILE *out)
{
	fputc('\n', out);
	put_count(profile, churn.objects, true, out);
	fprintf(out, " (%.0f%%), ", percent_of(churn.objects, profile->live.objects));
	put_count(profile, churn.bytes, false, out);
	fprintf(out, " (%.0f%%), in blocks of about %s\n",
		percent_of(churn.bytes, profile->live.bytes),
		format_size(churn.bytes / (churn.objects > 0 ? churn.objects : 1)).text);
}

static bool is_heavy(const struct profile *profile, const struct sample *sample)
{
	if (profile->kind == PROFILE_CHURN)
		return fmax(percent_of(sample->live.objects, profile->live.objects),
			    percent_of(sample->live.bytes, profile->live.bytes)) >= HEAVY_PERCENT;
	return sample->doubt != DOUBT_HEAP_GREW_LESS &&
	       percent_of(sample->live.bytes, account_growth(profile)) >= HEAVY_PERCENT;
}

static void put_amount(const struct profile *profile, const struct sample *sample, FILE *out)
{
	struct profile_counts live = sample->live;

	if (profile->kind == PROFILE_CHURN) {
		put_churn(profile, live, out);
		return;
	}
	if (profile->kind == PROFILE_IN_USE) {
		fprintf(out, "\n%s (%.0f%%) in %ld blocks\n", format_size(live.bytes).text,
			percent_of(live.bytes, profile->live.bytes), live.objects);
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

static void put_shares(const struct profile *profile, const struct sample *sample, FILE *out)
{
	size_t holders = 0;

	while (holders < sample->share_count && sample->shares[holders].live.bytes > 0)
		holders++;
	if (!holders)
		return;
	for (size_t i = 0; i < min_size(holders, REPORT_SHARES); i++) {
		fputs(i ? ", " : "  ", out);
		put_count(profile, sample->shares[i].live.bytes, false, out);
		fprintf(out, " in %s", sample->shares[i].origin->label);
	}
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

static void put_origin(const struct profile *profile, const struct origin *origin, FILE *out)
{
	fprintf(out, "%12s %12s  %s\n",
		format_size((int64_t)profile_shown(profile, (double)origin->live_bytes)).text,
		origin->resident ? format_size((int64_t)origin->resident).text : "-",
		origin->label);
}

static void put_origins(const struct profile *profile, FILE *out)
{
	static const char *const headings[] = {
		[PROFILE_IN_USE] = "in use",
		[PROFILE_CHANGE] = "in use",
		[PROFILE_GROWTH] = "steady gain",
		[PROFILE_CHURN] = "allocated",
	};
	const struct origin **origins = NULL;
	size_t count = 0;

	for (const struct origin *origin = profile->origins; origin; origin = origin->older)
		if (!origin->dropped && !origin->subtracted)
			*append(origins, count) = origin;
	if (count > 1) {
		qsort(origins, count, sizeof(struct origin *), by_live_bytes);
		fprintf(out, "\n%12s %12s\n",
			profile_has_rates(profile) ? "a second" : headings[profile->kind], "RSS");
		for (size_t i = 0; i < count; i++)
			put_origin(profile, origins[i], out);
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
	account_print(profile, out);
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];

		if (sample->live.bytes <= 0 ||
		    (listed >= REPORT_STACKS && !is_heavy(profile, sample)))
			continue;
		listed++;
		put_amount(profile, sample, out);
		if (profile->origin_count > 1)
			put_shares(profile, sample, out);
		for (size_t j = 0; j < min_size(sample->depth, REPORT_DEPTH); j++)
			put_location(sample->locations[j], out);
		if (sample->depth > REPORT_DEPTH)
			fputs("    ...\n", out);
	}
	put_origins(profile, out);
}
