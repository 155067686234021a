/* SPDX-License-Identifier: MIT */
/* A core file as a target. */
#ifndef TOOL_TARGET_CORE_H
#define TOOL_TARGET_CORE_H

#include "core_file.h"
#include "target.h"

/* Whether an argument is meant as a file: it is not made of PIDs, and exists or looks like a path. */
bool names_file(const char *argument);
/* For commands that take other files too. It reads nothing from a pipe. */
bool names_core(const char *argument);

/* Failure ends the command. */
void target_open_core(struct target *target, const char *path);
void target_close_core(struct target *target);
/* NULL for a process. */
const struct core *target_core(const struct target *target);

#endif
