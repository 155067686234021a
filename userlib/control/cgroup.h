/* SPDX-License-Identifier: MIT */
/* The memory figures of cgroup v2 and v1, from files that may stay open. Nothing here allocates. */
#ifndef CONTROL_CGROUP_H
#define CONTROL_CGROUP_H

#include "base/compiler.h"

/* The process's own cgroup, and the nearest ancestors that have a limit. */
#define CGROUP_LEVELS 4

enum cgroup_file {
	CGROUP_MAX, /* the limit at which the kernel kills */
	CGROUP_HIGH, /* the one at which it throttles; v1 has none */
	CGROUP_STAT,
	NR_CGROUP_FILES
};

#define NR_CGROUP_LIMITS CGROUP_STAT

/* Of each kind of limit, the one that leaves the least room. */
struct cgroup_memory {
	struct cgroup_limit {
		size_t bytes; /* 0 if there is none */
		size_t used; /* under that limit, and not reclaimable; 0 if unknown */
	} limits[NR_CGROUP_LIMITS];
};

struct cgroup {
	bool v1;
	bool held; /* the program may since have closed the files and reused their numbers */
	bool exact; /* the cgroup was found under the very name that /proc gives */
	size_t levels;
	/* The files of each level, and last /proc's file with the name; negative if absent. */
	int fds[CGROUP_LEVELS * NR_CGROUP_FILES + 1];
	char name[512], text[4096];
};

enum cgroup_status {
	CGROUP_READ,
	CGROUP_CLOSED, /* by the program */
	CGROUP_LEFT, /* the process is now in another cgroup */
};

/*
 * Opens the files of @process, which is a number or "self". False, with none open, if it has no
 * memory cgroup that can be seen. /proc and /sys are under @root, which is "" except in tests.
 */
bool cgroup_open(struct cgroup *cgroup, const char *root, const char *process);
/* Makes the files fit to stay open beside the program's own. If that fails, they must be closed. */
bool cgroup_hold(struct cgroup *cgroup);
bool cgroup_is_intact(const struct cgroup *cgroup);
enum cgroup_status cgroup_read(struct cgroup *cgroup, struct cgroup_memory *memory);
void cgroup_close(struct cgroup *cgroup);

/* SIZE_MAX if there is no limit. */
static inline size_t cgroup_room(struct cgroup_limit limit)
{
	return limit.bytes ? limit.bytes - min_size(limit.used, limit.bytes) : SIZE_MAX;
}

static inline struct cgroup_limit cgroup_nearer(struct cgroup_limit a, struct cgroup_limit b)
{
	return cgroup_room(b) < cgroup_room(a) ? b : a;
}

static inline struct cgroup_limit cgroup_nearest(const struct cgroup_memory *memory)
{
	return cgroup_nearer(memory->limits[CGROUP_MAX], memory->limits[CGROUP_HIGH]);
}

#endif
