/* SPDX-License-Identifier: MIT */
/* What /proc says of any process, on pcmalloc or not. Nothing here fails for one that is gone. */
#ifndef TOOL_PROCESSES_H
#define TOOL_PROCESSES_H

#include <stdio.h>
#include <sys/types.h>

#include "base/compiler.h"

struct process {
	pid_t pid, parent;
	char name[16]; /* as the kernel has it: any bytes, and perhaps cut short */
};

/* /proc/PID/@name, or NULL with errno set. */
FILE *process_open(pid_t pid, const char *name);
bool process_read(pid_t pid, struct process *process);
/* All but kernel threads and the command itself, by PID. The caller frees the list. */
struct process *processes_list(size_t *count);
/* By its own name or its program's, as pidof does. */
bool process_is_named(const struct process *process, const char *name);

#endif
