/* SPDX-License-Identifier: MIT */
/* A contender is an allocator with its settings. This finds them and gives them their names. */
#ifndef MEASURE_CONTENDERS_H
#define MEASURE_CONTENDERS_H

#include "job.h"
#include "settings.h"

#define MAX_CONTENDERS 24
#define NO_MODE (-1)

/*
 * With their default settings, pcmalloc and jemalloc take up to this long to give free pages back.
 * Idle memory that is read sooner shows only how far they have got.
 */
#define DECAY_SECONDS 10
#define DEFAULT_IDLE_SECONDS (DECAY_SECONDS + 1)

struct contender {
	const char *name;
	const char *meaning; /* of a name that does not explain itself, or NULL */
	const char *varies; /* for a row of --option, the name of its allocator; or else NULL */
	struct settings_environment environment;
	bool ours; /* it is pcmalloc, and so is no peer to be beaten */
	/* The trial fills these in, and may change the first. */
	const char *preload; /* a path or a soname; NULL for glibc */
	const char *library; /* where the loader found it */
	int mode; /* pcmalloc's, where the trial can tell; or else NO_MODE */
};

struct contenders {
	int count;
	struct contender list[MAX_CONTENDERS];
};

/* What the command line asks for. */
struct contender_request {
	const char *only; /* names between commas, or NULL for the default ones */
	const char **libraries, **options; /* grown by append() */
	size_t nr_libraries, nr_options;
	bool every_mode; /* by default, pcmalloc runs in each mode, and not only in its usual one */
	/*
	 * Runs something trivial on @contender, and leaves the stopped job, if any, in @job. Returns
	 * NULL, or why the contender does not work.
	 */
	const char *(*trial)(struct contender *contender, struct job **job);
};

/* pcmalloc comes first. A request that cannot be met ends the tool. */
void contenders_find(struct contenders *found, const struct contender_request *request);
struct contender *contenders_add(struct contenders *contenders, struct contender contender);
/* These return an index, or -1. */
int contenders_index(const struct contenders *contenders, const char *name);
int contenders_first_ours(const struct contenders *contenders);
/* What @contender is a variation of: the first pcmalloc, or the peer without its settings. */
int contenders_varied_by(const struct contenders *contenders, int contender);

/* Our libraries and helpers lie beside the program, both in the build and once installed. */
const char *beside_us(const char *file);

#endif
