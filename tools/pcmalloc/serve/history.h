/* SPDX-License-Identifier: MIT */
/* The processes' memory over time, in a fixed amount of room. */
#ifndef TOOL_SERVE_HISTORY_H
#define TOOL_SERVE_HISTORY_H

#include <stdio.h>

#include "base/compiler.h"

#define HISTORY_POINTS 720

/* Bytes, of all the processes together. */
struct usage {
	u64 memory, allocated;
	u64 limit; /* 0 unless they have one in common */
	u64 cgroup; /* all that counts against that, if it is their cgroup's; 0 if unknown */
};

enum history_span {
	HISTORY_RECENT,
	HISTORY_DAY,
	HISTORY_SPANS
};

/* All zeros to begin with. */
struct history {
	u64 first_ms;
	struct usage latest;
	struct history_point {
		u64 time_ms; /* 0 if it is empty */
		struct usage usage; /* the highest of its step, so that no peak is lost */
	} rings[HISTORY_SPANS][HISTORY_POINTS];
};

void history_add(struct history *history, u64 time_ms, struct usage usage);
/* As HTML. The day is left out while the recent span has it all. */
void history_plot(const struct history *history, u64 time_ms, FILE *out);

#endif
