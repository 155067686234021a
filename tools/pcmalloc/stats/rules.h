/* SPDX-License-Identifier: MIT */
/* What the rules behind the findings share. A figure that the library does not describe is zero. */
#ifndef TOOL_RULES_H
#define TOOL_RULES_H

#include "findings.h"

/* One process or core, while the rules look at it. */
struct diagnosis {
	const struct reading *reading;
	const struct target *target;
	const struct pcmalloc_stats *totals;
	bool running; /* not a core */
	char pid[16]; /* for a command in the advice: the number, or for a core "PID" */
	struct findings *findings;
};

/* Takes over @cause and @advice. */
void add_finding(const struct diagnosis *diagnosis, const char *kind, u64 bytes, char *cause,
		 char *advice);

/* Where the memory is, and whether a limit is near. */
void diagnose_memory(const struct diagnosis *diagnosis);

/* The option's limit is for the @heap, and a cgroup's for all that the kernel cannot simply drop. */
void diagnose_limit(const struct diagnosis *diagnosis, u64 heap, u64 unreclaimable);

/* What makes malloc slow. @waits_per_second is of the moment; a core has only its lifetime's counts. */
void diagnose_speed(const struct diagnosis *diagnosis, u64 waits_per_second);
/* How often a thread has found the lock of an arena or of the directory held. */
u64 lock_waits(const struct pcmalloc_stats *totals);

#endif
