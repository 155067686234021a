/* SPDX-License-Identifier: MIT */
/*
 * A few survivors keep a whole run in its class. Purging such a run gives back the pages between
 * them, and leaves the run in its bin. Callers hold the arena's purge lock, and no later one.
 */
#ifndef ARENA_SPARSE_RUNS_H
#define ARENA_SPARSE_RUNS_H

#include "arena/arena.h"

/* About how many free pages there are in sparse runs that have yet to be purged. No lock. */
size_t sparse_runs_estimate(const struct arena *arena);
/* Chooses the runs that have been sparse since the last call, in bins that drew on none; or @all. */
void sparse_runs_choose(struct arena *arena, bool all);
/* Purges those, as far as @effort goes. Returns the pages given back. */
size_t sparse_runs_purge(struct arena *arena, size_t *effort);

#endif
