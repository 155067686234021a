/* SPDX-License-Identifier: MIT */
/* What a preload will do to a program, judged from its file. */
#ifndef TOOL_PROGRAM_H
#define TOOL_PROGRAM_H

#include <libelf.h>
#include <stdbool.h>

struct program {
	const char *obstacle; /* why the preload will not take, or NULL */
	const char *caveat; /* why it would not for another user, or NULL */
	bool links_jemalloc;
	bool dynamic, musl; /* it has a loader; that is musl's */
};

/* Looks @command up as execvp() does. A file that cannot be read is assumed to be ordinary. */
struct program program_inspect(const char *command);

/* Whether @elf defines a malloc that comes before any preload, if it is the program. */
bool program_has_own_malloc(Elf *elf);

#endif
