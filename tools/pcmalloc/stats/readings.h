/* SPDX-License-Identifier: MIT */
/* The figures of some processes at one moment, and how they have changed since another. */
#ifndef TOOL_READINGS_H
#define TOOL_READINGS_H

#include <time.h>

#include "../commands.h"
#include "footprint.h"
#include "guarding.h"

enum readings_extra {
	READINGS_DETAILS = 1,
	READINGS_PSS = 2, /* takes a walk over all of each process's page tables */
};

/* The few figures that stand for a process in a table, in bytes. */
enum gauge {
	GAUGE_RSS,
	GAUGE_RESIDENT,
	GAUGE_PSS,
	GAUGE_ALLOCATED,
	GAUGE_FREE,
	GAUGE_COUNT
};

struct reading {
	const struct target *target;
	struct snapshot snapshot;
	struct footprint footprint; /* zeros for a core file */
	struct heap_ranges ranges;
	struct guarding guarding;
	u64 taken_ms;
	u64 gauges[GAUGE_COUNT];
	/* Since the first round that had the process, and since the last one. */
	long growth[GAUGE_COUNT], step[GAUGE_COUNT];
	bool unknown[GAUGE_COUNT]; /* the library does not describe it */
	pid_t pid; /* outlasts the target */
};

/* All zeros to begin with. */
struct readings {
	struct reading *list; /* by PID */
	size_t count;
	struct timespec time; /* of day */
	u64 first_ms, previous_ms, taken_ms;
	u64 rounds;
};

#define DEFAULT_INTERVAL_MS 1000

/* The value of --interval. Zero would keep a CPU busy. */
static inline u64 parse_interval(const char *text)
{
	return max_size(parse_seconds("--interval", text), 10);
}

/* Replaces the readings with those of the @targets, by PID, that do not fail. */
void readings_take(struct readings *readings, struct target *targets, size_t count,
		   unsigned int extras);
/* The sums of the gauges and of their growth. Those of RSS and resident mean nothing: unknown. */
struct reading readings_total(const struct readings *readings);

#endif
