/* SPDX-License-Identifier: MIT */
/* Profiles of running processes and of cores. A target that fails is dropped from the profile. */
#ifndef TOOL_PROFILE_PROCESS_H
#define TOOL_PROFILE_PROCESS_H

#include "../target/selection.h"
#include "profile.h"

#define DURATION_UNSET UINT64_MAX

struct origin *profile_add_target(struct profile *profile, const struct target *target);
bool profile_read_table(const struct target *target, struct profile_table *table);
bool profile_read_map(struct memory_map *map, const struct target *target);
/* Adds the stacks of @table to the origin's newest snapshot. */
bool profile_read_stacks(struct profile *profile, struct origin *origin,
			 const struct target *target, const struct profile_table *table);

/* Has the processes sample for @duration_ms, or until a signal comes, and reads them. */
void profile_watch(struct profile *profile, struct selection *selection, u64 duration_ms);
/* Reads those that are sampling, by their options or for another command. It changes none. */
void profile_read_sampling(struct profile *profile, struct selection *selection);

#endif
