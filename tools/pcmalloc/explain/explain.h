/* SPDX-License-Identifier: MIT */
/* The two halves of pcmalloc explain. */
#ifndef TOOL_EXPLAIN_H
#define TOOL_EXPLAIN_H

#include "../symbols/symbols.h"

/* Prints the reports in the log at @path, or "-" for stdin. Returns how many there were. */
size_t explain_log(const char *path);
/*
 * @arguments are a PID or a core, and then addresses. Says what the heap has at each, or with none
 * at the address of the core's fault.
 */
void explain_addresses(size_t count, char **arguments);

/* Prints frame @number of a stack, a line for each function inlined there. */
void explain_frame(size_t number, const struct image_name *name, u64 offset);

#endif
