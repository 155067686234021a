/* SPDX-License-Identifier: MIT */
/* A heap profile inside the command: it is read, given names, then written. */
#ifndef TOOL_PROFILE_H
#define TOOL_PROFILE_H

#include <stdio.h>

#include "array.h"
#include "profile/table.h"
#include "symbols.h"
#include "target.h"

/* A range of the process's code. */
struct mapping {
	u64 start, end, offset;
	u64 base; /* where the file's first byte is mapped */
	char *path; /* "" for generated code */
	char *build_id; /* in hex, or NULL */
};

struct location {
	u64 address; /* inside the call instruction */
	const struct mapping *mapping; /* NULL if the code has been unloaded */
	struct frame *frames; /* at least one: the inlined functions, then the real one */
	size_t frame_count;
};

struct sample {
	struct profile_counts allocated, live;
	u64 *addresses; /* of locations, innermost first */
	size_t depth;
};

struct profile {
	pid_t pid; /* 0 if read from a dump */
	u64 duration_ms;
	struct sample *samples; /* most live bytes first */
	size_t sample_count;
	struct mapping *mappings;
	size_t mapping_count;
	struct location *locations; /* by address */
	size_t location_count;
};

void profile_read_process(struct profile *profile, const struct target *target);
void profile_read_dump(struct profile *profile, const char *path);
const struct location *profile_location(const struct profile *profile, u64 address);

/* Fills in each location's frames, and the build ids. */
void profile_symbolize(struct profile *profile);

/* Errors are left in @out for the caller to find. */
void profile_write_pprof(const struct profile *profile, FILE *out);
void profile_write_folded(const struct profile *profile, FILE *out);
void profile_write_text(const struct profile *profile, FILE *out);

#endif
