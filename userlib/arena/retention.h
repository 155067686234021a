/* SPDX-License-Identifier: MIT */
/*
 * The policy on free pages: how many an arena keeps, for how long, and when it wants huge pages.
 * Counts and the time go in and decisions come out, all in pages. Nothing here locks, makes a system
 * call or reads a global, so tests can drive it with a made-up clock.
 *
 * A free page is dirty, then lazy (given up with MADV_FREE), then discarded. Three rules move it:
 *
 *  - The cap. Above a floor, dirty_ratio of the active pages and any credit, pages go at once.
 *  - Growth. While the heap takes fresh pages, kept ones that do not fit only raise its peak.
 *  - Decay. As many pages as went unused for a whole tick move on by one stage.
 *
 * Credit is earned by refaults: faults on as many pages as the first two rules have just discarded.
 *
 * A freed page is presumed written. Where that is plainly wrong, the cap goes by the process's peak
 * RSS instead, plus what has been freed since that was read.
 */
#ifndef ARENA_RETENTION_H
#define ARENA_RETENTION_H

#include "arena/size_class.h"

#define PAGES(bytes) ((bytes) >> PAGE_SHIFT)

/* Shared by all arenas. Without a helper it may stay for good, in each of a hundred workers. */
#define FLOOR_ATTENDED PAGES(4 * MiB)
#define FLOOR_UNATTENDED PAGES(1 * MiB)
#define CAP_UNDER_PRESSURE PAGES(256 * KiB)
/* For the whole process. With the floors, a huge page and empty chunks, this keeps the promise of 64 MiB. */
#define CREDIT_UNATTENDED_MAX PAGES(58 * MiB)
/* While pages cycle, mapping chunks anew would cost more than the refaults. */
#define EMPTY_CHUNKS_MAX 8
#define GROWTH_PER_LOOK PAGES(1 * MiB)

enum stage {
	STAGE_DIRTY,
	STAGE_LAZY,
	NR_STAGES
};

/* What an arena holds. */
struct stock {
	size_t active; /* in runs that are in use */
	size_t dense; /* of those, in runs of a dense class */
	size_t inherited; /* the fewest that have been active since the process was forked */
	size_t kept[NR_STAGES];
};

/* The options, and the state of the process. */
struct conditions {
	size_t ratio; /* percent */
	u64 decay_ms[NR_STAGES];
	unsigned int huge_pages; /* enum tristate */
	bool attended; /* a helper thread will come by */
	bool pressure; /* the memory limit is near */
	unsigned int arenas;
	size_t total_credit; /* of all arenas, this one included, and the caches' budgets */
};

/* All zeros to begin with. Statistics read the first two fields without the lock. */
struct retention {
	size_t credit; /* earned by refaults that went on and on */
	size_t advance; /* earned by the first refault; it counts only while attended */
	size_t owed; /* lately discarded by force, and not yet faulted in again */
	size_t refaults; /* since the clock was last read */
	ptrdiff_t debt; /* refaults beyond the rate that can be afforded */
	u64 debt_ms; /* when that was */
	size_t implausible; /* refaults that came faster than pages can be faulted in */
	size_t freed; /* ever; it may wrap */
	size_t peak, freed_before_peak; /* a peak RSS well under the cap, or 0 */
	size_t reused; /* kept pages that were handed out again lately */
	size_t dense_peak; /* lately */
	bool in_use; /* pages were taken since the last tick */
	size_t grown; /* fresh pages since the last look */
	size_t unused[NR_STAGES]; /* the fewest pages kept since the last tick */
	size_t due[NR_STAGES]; /* to move on by one stage */
};

void retention_reset(struct retention *state);

static inline size_t retention_credit(const struct retention *state, const struct conditions *now)
{
	if (now->pressure || !now->ratio)
		return 0;
	if (now->attended)
		return state->credit + state->advance;
	return min_size(state->credit,
			less(CREDIT_UNATTENDED_MAX, less(now->total_credit, state->credit)));
}

static inline size_t retention_floor(const struct conditions *now)
{
	return (now->attended ? FLOOR_ATTENDED : FLOOR_UNATTENDED) / now->arenas;
}

/* Forked workers share what they inherited, and must not each keep a part of that for good. */
static inline size_t retention_ratio_pages(const struct stock *held, const struct conditions *now)
{
	return less(held->active, now->attended ? 0 : held->inherited) * now->ratio / 100;
}

static inline size_t retention_cap(const struct retention *state, const struct stock *held,
				   const struct conditions *now)
{
	if (!now->ratio || !(now->decay_ms[STAGE_DIRTY] | now->decay_ms[STAGE_LAZY]))
		return 0;
	if (now->pressure)
		return CAP_UNDER_PRESSURE / now->arenas;
	return retention_floor(now) + retention_ratio_pages(held, now) +
	       retention_credit(state, now);
}

static inline bool retention_peak_is_within(const struct retention *state, size_t cap)
{
	return state->peak && state->peak + (state->freed - state->freed_before_peak) <= cap;
}

/* If not, retention_after_free() would order nothing. */
static inline bool retention_may_order(const struct retention *state, const struct stock *held,
				       const struct conditions *now)
{
	size_t cap = retention_cap(state, held, now);

	return (held->kept[STAGE_DIRTY] + held->kept[STAGE_LAZY] > cap &&
		!retention_peak_is_within(state, cap)) ||
	       !now->decay_ms[STAGE_DIRTY];
}

/* If so, or while there is a peak, read the process's peak RSS before retention_after_free(). */
bool retention_doubts_refaults(const struct retention *state, const struct conditions *now,
			       u64 now_ms);
/* @freed is state->freed from before the reading. Returns whether the peak will do as a bound. */
bool retention_note_peak(struct retention *state, const struct stock *held,
			 const struct conditions *now, size_t peak, size_t freed);

/* Pages to give back now. */
struct order {
	size_t discard; /* the oldest, whatever their stage */
	size_t make_lazy;
};

struct order retention_after_free(const struct retention *state, const struct stock *held,
				  const struct conditions *now);
/* How many of the @pages of a freed huge block to keep. */
size_t retention_keep_of_huge(const struct retention *state, const struct stock *held,
			      const struct conditions *now, size_t pages);
/* Returns how many pages to discard, after @fresh ones were taken. */
size_t retention_after_growth(const struct retention *state, const struct stock *held,
			      const struct conditions *now, size_t fresh);
/* The same for the free pages within sparse runs, of which there are about @idle. */
size_t retention_hollow_for_growth(const struct retention *state, const struct stock *held,
				   const struct conditions *now, size_t idle, size_t fresh);

/* After kept pages have left their stage, for whatever reason. */
static inline void retention_note_fewer(struct retention *state, const struct stock *held)
{
	for (int stage = 0; stage < NR_STAGES; stage++)
		state->unused[stage] = min_size(state->unused[stage], held->kept[stage]);
}

static inline void retention_note_freed(struct retention *state, size_t pages)
{
	state->freed += pages;
}

static inline void retention_note_reuse(struct retention *state, size_t pages)
{
	state->reused += pages;
	state->in_use = true;
}

/* For pages that the cap or growth has discarded. */
static inline void retention_note_forced(struct retention *state, size_t pages)
{
	state->owed += pages;
}

void retention_note_fresh(struct retention *state, size_t pages);

/* Whether the heap has grown enough since the last look to be worth a system call or two. */
static inline bool retention_wants_a_look(const struct retention *state)
{
	return state->grown >= GROWTH_PER_LOOK;
}

/* Returns the fresh pages taken since the last look. */
size_t retention_take_growth(struct retention *state);
void retention_weigh_refaults(struct retention *state, const struct stock *held,
			      const struct conditions *now, u64 now_ms);

/* The time between the ticks of a stage. */
u64 retention_period_ms(const struct conditions *now, enum stage stage);
/* Sets due[@stage]. The caller counts that down as it gives pages back. */
void retention_tick(struct retention *state, const struct stock *held, enum stage stage);
/* Whether dirty pages that are due become lazy, or are discarded. */
bool retention_decays_lazily(const struct conditions *now);
/* False if further ticks would change nothing. */
bool retention_needs_ticks(const struct retention *state, const struct stock *held);

/* How many chunks stay mapped although they are empty. */
static inline size_t retention_empty_chunks(const struct retention *state)
{
	return state->credit || state->advance ? EMPTY_CHUNKS_MAX : 1;
}

/* Of the @sparse runs that a bin had at the last look, how many it can do without. */
size_t retention_spare_runs(size_t sparse, size_t drawn_since, bool for_growth);

enum huge_page_use {
	HUGE_PAGES_NONE,
	HUGE_PAGES_DENSE, /* for dense runs, in steps of their own */
	HUGE_PAGES_ALL,
};

enum huge_page_use retention_huge_pages(const struct retention *state, const struct stock *held,
					const struct conditions *now);

#endif
