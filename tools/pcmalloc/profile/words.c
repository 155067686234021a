// SPDX-License-Identifier: MIT
/* Names, sizes and summaries, for the formats that people read. */
#include <ctype.h>
#include <math.h>

#include "account.h"
#include "formats.h"

/* Below this share of the RSS, a reader will ask where the rest is. */
#define SMALL_COVERAGE_PERCENT 80

const char **sample_functions(const struct sample *sample)
{
	const char **names = NULL;
	size_t count = 0;

	if (!sample->depth)
		*append(names, count) = "[unknown]";
	for (size_t i = sample->depth; i--;)
		for (size_t j = sample->locations[i]->frame_count; j--;)
			*append(names, count) = sample->locations[i]->frames[j].function;
	*append(names, count) = NULL;
	return names;
}

/* The length of "operator<<" or the like at @at, whose angles are no brackets; otherwise 0. */
static size_t angled_operator(const char *name, const char *at)
{
	static const char *const symbols[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>",
					       "<=",  ">=",  "->",  "<",   ">" };
	const size_t length = strlen("operator");

	if (strncmp(at, "operator", length) != 0 ||
	    (at > name && (isalnum((u8)at[-1]) || at[-1] == '_')))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		if (!strncmp(at + length, symbols[i], strlen(symbols[i])))
			return length + strlen(symbols[i]);
	return 0;
}

char *shorten_function(const char *name)
{
	/* The worst case is "<>", which becomes "<...>". */
	char *shortened = resize_array(NULL, strlen(name) + 1, 3), *end = shortened;
	bool in_rust_trait = *name == '<'; /* as in "<Vec<T> as Drop>::drop" */
	int depth = 0;

	if (in_rust_trait)
		*end++ = '<';
	for (const char *at = name + in_rust_trait; *at && depth >= 0; at++) {
		size_t length = angled_operator(name, at);

		if (length) {
			end = mempcpy(end, at, depth ? 0 : length);
			at += length - 1;
		} else if (*at == '<') {
			depth++;
		} else if (*at == '>' && !depth && in_rust_trait) {
			in_rust_trait = false;
			*end++ = '>';
		} else if (*at == '>') {
			end = stpcpy(end, --depth ? "" : "<...>");
		} else if (!depth) {
			*end++ = *at;
		}
	}
	*end = '\0';
	if (!depth)
		return shortened;
	free(shortened);
	return format_string("%s", name);
}

char *profile_amount(const struct profile *profile, double count, bool of_calls)
{
	const char *per = profile_has_rates(profile) ? " a second" : "";
	double shown = profile_shown(profile, count);

	if (!of_calls)
		return format("%s%s", format_size((int64_t)fmax(fmin(shown, 0x1p62), -0x1p62)).text,
			      per);
	if (shown >= 1e6)
		return format("%.1f million calls%s", shown / 1e6, per);
	return format("%.*f calls%s", *per && shown < 10, shown, per);
}

static char *churn_headline(const struct profile *profile)
{
	char *calls = profile_amount(profile, (double)profile->live.objects, true);
	char *bytes = profile_amount(profile, (double)profile->live.bytes, false);
	char *headline = format("About %s allocated %s, freed or not.", calls, bytes);

	free(calls);
	free(bytes);
	return headline;
}

char *profile_headline(const struct profile *profile)
{
	int64_t live = profile->live.bytes;

	if (profile->kind == PROFILE_CHURN)
		return churn_headline(profile);
	if (profile->kind == PROFILE_CHANGE)
		return format_string("About %s %s is in use than in the base.",
				     format_size(labs(live)).text, live < 0 ? "less" : "more");
	if (profile->kind == PROFILE_GROWTH && !live && account_growth(profile))
		return format("The RSS grew by %s, though no stack grew steadily.",
			      format_size(account_growth(profile)).text);
	if (profile->kind == PROFILE_GROWTH && !live)
		return format_string("Nothing grew steadily. A slower leak takes longer to show.");
	if (profile->kind == PROFILE_GROWTH)
		return format_string("Stacks that grew steadily gained about %s.",
				     format_size(live).text);
	return format("Of about %s allocated, %s in %ld blocks are still in use.",
		      format_size(profile->allocated.bytes).text, format_size(live).text,
		      profile->live.objects);
}

char *profile_coverage(const struct profile *profile)
{
	const char *remark = "";
	double percent;

	if (!profile->resident || profile->kind == PROFILE_CHURN)
		return NULL;
	percent = 100.0 * (double)profile->covered / (double)profile->resident;
	if (percent > 100)
		remark = " Pages that were never written are not resident.";
	else if (percent < SMALL_COVERAGE_PERCENT)
		remark = " The rest is older than the sampling, free, or not from malloc.";
	return format_string("The profile covers %s, %.0f%% of %s RSS of %s.%s",
			     format_size(profile->covered).text, percent,
			     profile->origin_count > 1 ? "the processes' summed" : "the process's",
			     format_size((int64_t)profile->resident).text, remark);
}

const char *profile_blind_spot(const struct profile *profile)
{
	for (const struct origin *origin = profile->origins; origin; origin = origin->older)
		if (origin->runs_python)
			return "Python's small objects show only if it is started with PYTHONMALLOC=malloc.";
	return NULL;
}
