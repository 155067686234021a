/* SPDX-License-Identifier: MIT */
/* What a process has loaded that takes memory without calling our malloc. */
#ifndef TOOL_BYPASS_H
#define TOOL_BYPASS_H

#include <stdio.h>
#include <sys/types.h>

#include "base/compiler.h"

enum runtime {
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_DOTNET,
	RUNTIME_GO,
	RUNTIME_PYTHON, /* unless it was told to use malloc */
	RUNTIMES
};

/* The texts are readable, and last as long as the command. */
struct bypass {
	const char *built_in; /* "mongod has tcmalloc built in", or NULL */
	const char *library; /* "libjemalloc.so.2 is loaded too", or NULL */
	bool runtimes[RUNTIMES];
};

/*
 * @maps are those of the running @thread, or with 0 of a core, for which only the files' names
 * count. Each file is read once, however often this is called.
 */
struct bypass bypass_find(FILE *maps, pid_t thread);

/* How to make that runtime take less, as the start of a sentence in lower case. */
const char *runtime_remedy(enum runtime runtime);

#endif
