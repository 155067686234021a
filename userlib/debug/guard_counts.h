/* SPDX-License-Identifier: MIT */
/* What became of the blocks that were picked for guarding. The pcmalloc command reads this. */
#ifndef DEBUG_GUARD_COUNTS_H
#define DEBUG_GUARD_COUNTS_H

#include "base/compiler.h"

/* The command of another release goes by these numbers, so add only at the end. */
enum guard_outcome {
	GUARD_PLACED,
	GUARD_POOL_FULL,
	GUARD_SITE_FULL, /* its call site has its share of live blocks */
	GUARD_UNFIT, /* too long, or aligned to more than a page */
	GUARD_REFUSED, /* by the kernel, or after a report */
	NR_GUARD_OUTCOMES
};

/* The counts at the last pick, and two copies that give the picks of the last 10 to 20 seconds. */
enum {
	GUARD_COUNTS_NOW,
	GUARD_COUNTS_RECENT,
	GUARD_COUNTS_OLDER,
	NR_GUARD_COUNTS
};

#define GUARD_COUNTS_PERIOD_NS 10000000000UL

struct guard_counts {
	u64 time_ns; /* monotonic; 0 before the first pick */
	u64 blocks[NR_GUARD_OUTCOMES]; /* since start-up */
};

#endif
