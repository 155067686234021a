/* SPDX-License-Identifier: MIT */
/* The memory limits of cgroup v2 and v1, and the process's own share. Nothing here allocates. */
#ifndef CONTROL_CGROUP_H
#define CONTROL_CGROUP_H

#include "base/compiler.h"

/* Of deeper hierarchies, the levels nearest the process count. */
#define CGROUP_LEVELS 8

struct cgroup_memory {
	u64 limit; /* the lower of the hard limit and memory.high */
	u64 used; /* by all its processes, less what the kernel can simply drop */
};

/* Open descriptors, or negative numbers. */
struct cgroup_level {
	int max, high, current, stat;
};

struct cgroup {
	const char *root;
	int membership, statm;
	u64 membership_hash; /* of the text that the levels were found by */
	bool v1;
	unsigned int depth;
	struct cgroup_level levels[CGROUP_LEVELS];
};

/*
 * Opens the files of this process's cgroup and its ancestors, in the caller's descriptor table,
 * where they stay. Takes /proc and /sys under @root, which is "" except in tests.
 */
void cgroup_open(struct cgroup *cgroup, const char *root);

/*
 * Finds the level with the least room left; false if none has a limit. It makes no call but
 * pread(), unless the process has been moved to another cgroup.
 */
bool cgroup_read(struct cgroup *cgroup, struct cgroup_memory *tightest);

/* The process's anonymous pages that are in RAM; false if that is unknown. */
bool cgroup_read_own_pages(const struct cgroup *cgroup, u64 *pages);

#endif
