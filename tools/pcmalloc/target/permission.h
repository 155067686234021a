/* SPDX-License-Identifier: MIT */
/* Why the kernel keeps the command out of another process's memory, and what would let it in. */
#ifndef TOOL_PERMISSION_H
#define TOOL_PERMISSION_H

#include <sys/types.h>

#include "base/compiler.h"

struct obstacle {
	const char *cause; /* NULL if there is none */
	const char *remedy;
};

/* What stands between the command and some or all processes. */
struct obstacle permission_survey(void);
/* For a process that has refused it. There is always a cause. */
struct obstacle permission_explain(pid_t pid);

#endif
