/* SPDX-License-Identifier: MIT */
/*
 * A heap profile inside the command. Snapshots of any number of processes and dumps are added to
 * it, then it is summed up, given names and written. Code is known by file and offset, so the same
 * stack is one sample wherever each process has loaded it.
 */
#ifndef TOOL_PROFILE_H
#define TOOL_PROFILE_H

#include <stdio.h>

#include "../commands.h"
#include "../symbols/symbols.h"
#include "profile/table.h"

struct moment {
	u64 time;
	u64 heap_bytes; /* all that is allocated, sampled or not; 0 if unknown */
	u64 resident; /* 0 if unknown */
};

/* A process or a dump. */
struct origin {
	struct origin *older;
	pid_t pid; /* 0 if unknown */
	u64 run; /* tells apart processes with one PID; 0 if unknown */
	char *label; /* "process 12 (nginx)", or the dump's path */
	u64 resident, time_of_day_ms, session; /* at its last snapshot; 0 if unknown */
	struct moment *moments; /* of its snapshots, by time */
	size_t snapshot_count;
	size_t first_snapshot; /* earlier ones are from before its counts restarted */
	struct survey *first_survey, *last_survey; /* see account.h; NULL without them */
	int64_t live_bytes; /* its shares, once the profile is summed up */
	bool runs_python;
	bool subtracted;
	bool dropped; /* it failed, so what was read of it does not count */
};

/* A range of a file's code. */
struct mapping {
	u64 start, end, offset, inode;
	u64 base; /* where the file's first byte is mapped */
	char *path;
	char *build_id; /* in hex, or "" */
	pid_t thread; /* of a running process that has it, or 0 */
	time_t dumped_at; /* if it is from a dump */
	size_t id; /* in the profile, from 1; 0 until a stack uses it */
	size_t original; /* in its map, from 1, of the one that it copies, or itself; 0 until needed */
};

struct memory_map {
	struct mapping *mappings; /* by start */
	size_t count;
	char *last_path; /* while it is being read */
	u64 last_base, last_offset; /* of the first in a row of mappings of that file */
	bool has_python;
};

struct location {
	size_t mapping_id; /* 0 for generated or unloaded code */
	u64 offset; /* inside the call instruction; from the mapping's base, if there is one */
	size_t id; /* from 1 */
	struct frame *frames; /* at least one: the inlined functions, then the real one */
	size_t frame_count;
};

/* One origin's part in a sample. */
struct share {
	struct origin *origin;
	struct profile_counts allocated, live;
	struct profile_counts *history; /* live at each snapshot; zero past the end */
	size_t history_count;
};

/* What speaks against taking a stack's growth for a leak. The most doubtful is listed last. */
enum doubt {
	DOUBT_NONE,
	DOUBT_UNSTEADY,
	DOUBT_HEAP_GREW_LESS,
};

struct sample {
	struct location **locations; /* innermost first */
	size_t depth;
	struct share *shares; /* once summed up, the largest first */
	size_t share_count;
	struct profile_counts allocated, live;
	int64_t rank; /* the highest is listed first */
	enum doubt doubt;
};

/* What the counts called "live" hold. */
enum profile_kind {
	PROFILE_IN_USE,
	PROFILE_CHANGE,
	PROFILE_GROWTH,
	PROFILE_CHURN /* all that was allocated, freed or not */
};

struct profile {
	enum profile_kind kind;
	bool by_calls; /* churn is ranked and drawn by calls, not bytes */
	u64 duration_ms; /* 0 unless the command itself watched */
	struct origin *origins; /* the newest */
	struct mapping *mappings; /* by id */
	size_t mapping_count;
	struct location **locations; /* by id */
	size_t location_count;
	struct sample **samples;
	size_t sample_count;
	void *mapping_ids, *location_tree, *sample_tree;

	/* Once it is summed up. The last three leave out what was subtracted. */
	struct profile_counts allocated, live;
	size_t origin_count;
	u64 resident;
	int64_t covered; /* bytes in use at each origin's last snapshot */
};

/* Takes a line of /proc/PID/maps, and keeps it if it is a file's code. */
void memory_map_add(struct memory_map *map, const char *line);
void memory_map_free(struct memory_map *map);

/* Takes over @label. */
struct origin *profile_add_origin(struct profile *profile, pid_t pid, char *label);
/* The caller may fill in the rest of what it returns. */
struct moment *profile_start_snapshot(struct origin *origin, u64 time);
/* Of its newest snapshot. Counts restart with each session. */
void profile_set_session(struct origin *origin, u64 session);
/* Counts @stack in the origin's newest snapshot. Its frames are at @return_addresses. */
void profile_add_stack(struct profile *profile, struct origin *origin, struct memory_map *map,
		       const struct profile_stack *stack, const u64 *return_addresses);

/* Sums up the shares, ranks the samples, and names their locations. */
void profile_finish(struct profile *profile);
/* For profile_finish(): sets the live counts of @sample and its shares to what they gained. */
void profile_measure_growth(struct sample *sample);
/* Whether some of the steady gain may be new blocks in the place of ones that were never sampled. */
bool profile_is_turning_over(const struct profile *profile);
int64_t profile_hourly_growth(const struct profile *profile, int64_t gain);

/* The count by which stacks are ranked and drawn. */
static inline int64_t profile_weight(const struct profile *profile, struct profile_counts counts)
{
	return profile->by_calls ? counts.objects : counts.bytes;
}

/* Churn in running processes is shown per second. Files have no duration, so theirs is a total. */
static inline bool profile_has_rates(const struct profile *profile)
{
	return profile->kind == PROFILE_CHURN && profile->duration_ms;
}

static inline double profile_shown(const struct profile *profile, double count)
{
	return profile_has_rates(profile) ? count * 1000 / (double)profile->duration_ms : count;
}

static inline struct profile_counts share_at(const struct share *share, size_t snapshot)
{
	return snapshot < share->history_count ? share->history[snapshot] :
						 (struct profile_counts){ 0, 0 };
}

static inline const struct mapping *location_mapping(const struct profile *profile,
						     const struct location *location)
{
	return location->mapping_id ? &profile->mappings[location->mapping_id - 1] : NULL;
}

#endif
