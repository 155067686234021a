/* SPDX-License-Identifier: MIT */
#ifndef TOOL_CORE_PROFILE_H
#define TOOL_CORE_PROFILE_H

#include "profile.h"

/* Adds the samples in a core as a new origin, with one snapshot and no RSS. Failure ends the command. */
void profile_read_core(struct profile *profile, const char *path);

#endif
