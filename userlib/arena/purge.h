/* SPDX-License-Identifier: MIT */
/* Carries out the decisions of retention.h. Callers hold none of the arena's locks. */
#ifndef ARENA_PURGE_H
#define ARENA_PURGE_H

#include "arena/arena.h"
#include "options/options.h"

/* While set, arenas keep next to no free pages and ask for no huge ones. */
extern __hidden bool purge_under_pressure;
void purge_set_pressure(bool near_limit);

/* The generation of the process that has a helper thread, or 0. */
extern __hidden u32 purge_attended_in;
/* Whether a helper thread calls purge_tick(). A child of fork() starts out without. */
void purge_set_attended(bool attended);

static inline u64 purge_decay_ms(const struct arena *arena, enum stage stage)
{
	if (unlikely(READ_ONCE(arena->pages.has_own_decay)))
		return READ_ONCE(arena->pages.own_decay_ms[stage]);
	return stage == STAGE_DIRTY ? option(dirty_decay) : option(lazy_decay);
}

/* From then on, neither of the arena's times follows the options. */
void purge_set_decay(struct arena *arena, enum stage stage, u32 ms);

static inline struct conditions purge_conditions(const struct arena *arena)
{
	u32 attended_in = READ_ONCE(purge_attended_in);

	return (struct conditions){
		.ratio = option(dirty_ratio),
		.decay_ms = { purge_decay_ms(arena, STAGE_DIRTY),
			      purge_decay_ms(arena, STAGE_LAZY) },
		.huge_pages = option(huge_pages),
		.attended = attended_in && attended_in == process_generation(),
		.pressure = READ_ONCE(purge_under_pressure),
		.arenas = READ_ONCE(nr_arenas),
		.total_credit = READ_ONCE(page_totals.credit),
	};
}

/* Both do work in proportion to what the caller has just freed or taken, and a little more. */
void purge_after_free(struct arena *arena, size_t pages);
void purge_after_growth(struct arena *arena);

/* After dropping a lock of the page heap: others may have left frees for its holder to pay for. */
static inline void purge_settle(struct arena *arena)
{
	if (unlikely(__atomic_load_n(&arena->pages.unpaid, __ATOMIC_SEQ_CST)))
		purge_after_free(arena, 0);
}

/* Cuts what a parent with a helper kept down to the bound for a process without. */
void purge_after_fork_in_child(void);

#define PURGE_NOTHING_KEPT UINT64_MAX

/*
 * Gives back what is due in every arena; without a helper, only a part of it at a time. Returns the
 * milliseconds until it should be called again, or PURGE_NOTHING_KEPT if that can wait until more is
 * freed. One caller at a time.
 */
u64 purge_tick(u64 now_ms);

/* Gives back every free page, and every empty chunk. Returns whether there was anything. */
bool purge_all(struct arena *arena);

#endif
