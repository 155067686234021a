/* SPDX-License-Identifier: MIT */
/* Adds up the memory of processes, and finds the limit that they have in common. */
#ifndef TOOL_SERVE_USAGE_H
#define TOOL_SERVE_USAGE_H

#include "../target/target.h"
#include "history.h"

/* Set @several, and leave the rest zero. */
struct tally {
	bool several; /* processes, which may share pages */
	struct usage usage;
	size_t count;
	size_t own_limits; /* processes with limit:SIZE */
	u64 sum_of_own_limits, cgroup_limit, cgroup_used;
	char cgroup[1024]; /* the first process's */
	bool other_cgroups;
};

void tally_add(struct tally *tally, struct target *target);
struct usage tally_result(const struct tally *tally);

#endif
