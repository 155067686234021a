/* SPDX-License-Identifier: MIT */
/*
 * A few survivors keep a whole run in its class. Hollowing gives back the pages between them, and
 * leaves the run in its bin. Callers hold the arena's purge lock, and no later one.
 */
#ifndef ARENA_HOLLOW_H
#define ARENA_HOLLOW_H

#include "arena/arena.h"
#include "arena/release.h"

enum hollow_reason {
	HOLLOW_FOR_GROWTH,
	HOLLOW_FOR_DECAY,
	HOLLOW_ALL,
};

/* About how many free pages there are in sparse runs that have yet to be hollowed. No lock. */
size_t hollow_estimate(const struct arena *arena);
/* Decides how many runs each bin can spare. */
void hollow_choose(struct arena *arena, enum hollow_reason reason);
/* Hollows those, as far as @effort goes. Returns the pages given back. */
size_t hollow_chosen(struct arena *arena, struct effort *effort);

#endif
