/* SPDX-License-Identifier: MIT */
/* Where the RSS of a process grew, whether or not a stack can be blamed. */
#ifndef TOOL_PROFILE_ACCOUNT_H
#define TOOL_PROFILE_ACCOUNT_H

#include "../target/target.h"
#include "profile.h"

/* Notes where a running process's memory is: first at the start of the time, then at its end. */
void account_survey(struct origin *origin, struct target *target);

/* These are for a finished profile, and say nothing unless it is of growth. */

/* By how much the RSS grew in the processes where it did so by more than chance; or 0. */
int64_t account_growth(const struct profile *profile);
/* For each such process, rows that add up to its growth. */
void account_print(const struct profile *profile, FILE *out);

#endif
