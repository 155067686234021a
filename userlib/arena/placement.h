/* SPDX-License-Identifier: MIT */
/*
 * Which arena a CPU allocates from. The CPUs of a NUMA node start out sharing one, which keeps free
 * memory in one pool; pages are local because those CPUs touch them first. A CPU that keeps meeting
 * others at the locks moves to a less crowded arena, and moves back when its own has gone quiet.
 */
#ifndef ARENA_PLACEMENT_H
#define ARENA_PLACEMENT_H

#include "arena/arena.h"

/* An arena and its stand-ins. Each costs a chunk, and all three are rarely stalled at once. */
#define DETOUR_ARENAS 3

/* Fills @arenas with @arena and the stand-ins that it has so far. Returns how many. */
static inline size_t arena_and_neighbours(struct arena *arena, struct arena *arenas[DETOUR_ARENAS])
{
	struct arena *next = arena;
	size_t count = 0;

	do {
		arenas[count++] = next;
		next = load_acquire(next->next_on_node);
	} while (next != arena && count < DETOUR_ARENAS);
	return count;
}

/* The arena of the calling thread's CPU. */
struct arena *arena_choose(void);

/* Counts a wait of @cpu at @arena, and may move it. The caller holds none of the arena's locks. */
void placement_note_wait(unsigned int cpu, struct arena *arena, enum lock_outcome outcome,
			 u64 (*clock_ms)(void));
void placement_note_own_wait(struct arena *arena, enum lock_outcome outcome);

static inline void placement_note(struct arena *arena, enum lock_outcome outcome)
{
	if (unlikely(outcome == LOCK_COLLIDED || outcome == LOCK_SLEPT))
		placement_note_own_wait(arena, outcome);
}

/* Gives @cpu of @node an arena, unless it has one. */
struct arena *placement_seat(unsigned int cpu, unsigned int node);

/* Sends CPUs back from quiet arenas. Returns whether any is still away. */
bool placement_review(u64 now_ms);

/*
 * An allocation that finds a lock stalled tries other arenas before it sleeps:
 *
 *	struct detour detour = detour_from(arena);
 *	while (!attempt(detour.arena, detour.may_sleep))
 *		detour_next(&detour);
 */
struct detour {
	struct arena *home, *arena;
	unsigned int tries;
	bool may_sleep;
};

static inline struct detour detour_from(struct arena *arena)
{
	return (struct detour){ .home = arena, .arena = arena, .may_sleep = !arena->serves_cpus };
}

__cold void detour_next(struct detour *detour);

#endif
