/* SPDX-License-Identifier: MIT */
/* Whether a running process can write its dumps, judged from outside. */
#ifndef TOOL_DUMP_FOLDER_H
#define TOOL_DUMP_FOLDER_H

#include "target.h"

/* The errno that stands in the way of files under @prefix, or 0 if there is none or it is unknown. */
int dump_folder_check(const struct target *target, const char *prefix);

/* Makes the target fail, with @error as the reason. @outcome says what became of the settings. */
bool dump_folder_fail(const struct target *target, const char *prefix, int error,
		      const char *outcome);

#endif
