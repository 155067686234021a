/* SPDX-License-Identifier: MIT */
/* Profiles in files. */
#ifndef TOOL_PROFILE_FORMATS_H
#define TOOL_PROFILE_FORMATS_H

#include "profile.h"

/* For growth, the dumps of one process are its snapshots. Those of version 1 must be in order. */
void profile_read_dumps(struct profile *profile, const char *const *paths, size_t count);

/* For a finished profile. Errors are left in @out for the caller to find. */
typedef void profile_writer(const struct profile *profile, FILE *out);
profile_writer profile_write_dump, profile_write_folded, profile_write_pprof, profile_write_svg,
	profile_write_text;

/* What a heap profile has besides when Go serves it. */
struct scrape {
	u64 period; /* mean bytes between samples */
	const char *default_type; /* or NULL */
};

/* With NULL for @scrape, it is profile_write_pprof(). */
void profile_write_scrape(const struct profile *profile, const struct scrape *scrape, FILE *out);

/* Ends the command if @path could not be written, and leaves it as it is. "-" is stdout. */
void profile_check_output(const char *path);
/* A file gets the whole profile, or keeps what it had. */
void profile_save(const struct profile *profile, profile_writer *writer, const char *path);

/* Whether formats that hold only positive amounts, and no remarks, have @sample. */
static inline bool sample_counts(const struct sample *sample)
{
	return sample->live.bytes > 0 && !sample->doubt;
}

/* The functions of a stack, outermost first, then NULL. The caller frees the array. */
const char **sample_functions(const struct sample *sample);
/* With "..." for the arguments of C++ templates. The caller frees it. */
char *shorten_function(const char *name);

/* "1.2 million calls" or "3.5 MiB", with "a second" for a rate. The caller frees it. */
char *profile_amount(const struct profile *profile, double count, bool of_calls);

/* One sentence each, which the caller frees. The second is NULL for churn, or if the RSS is unknown. */
char *profile_headline(const struct profile *profile);
char *profile_coverage(const struct profile *profile);
/* One more, or NULL. */
const char *profile_blind_spot(const struct profile *profile);

#endif
