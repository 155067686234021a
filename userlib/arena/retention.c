// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/retention.h"
#include "options/options.h"

/* Going this far under a cap spares the next calls, and lets whole huge pages go. */
#define UNDERSHOOT_MAX PAGES(2 * MiB)
#define UNDERSHOOT_SHARE 2

/* At about a microsecond each, this many refaults take a sixteenth of the time. */
#define AFFORDABLE_REFAULTS_PER_MS 64
/* A quiet time pays for later refaults, up to a second's worth. */
#define SAVINGS_MAX (1000L * AFFORDABLE_REFAULTS_PER_MS)
/* A debt of so many times the heap is a habit, and not a burst of a few jobs. */
#define HABIT_CYCLES 4
#define HABIT_MIN PAGES(16 * MiB)
#define HABIT_UNATTENDED PAGES(64 * MiB)
/* Credit is a quarter more than the refaults, since a cycle is never quite the same size. */
#define CREDIT_MARGIN_SHARE 4
/* Besides the pages that went unused, so that a rare need does not keep it for ever. */
#define CREDIT_FADE_SHARE 16

/* 16 GB a second: no thread faults pages in so fast. */
#define POSSIBLE_REFAULTS_PER_MS 4096
/* Far enough ahead of that to rule out a program that allocates first and writes afterwards. */
#define IMPLAUSIBLE_MIN PAGES(1024 * MiB)
/* A peak any closer to the cap would have to be read again at nearly every free. */
#define PEAK_CAP_SHARE 2

/* While the heap grows, it keeps this share of dirty_ratio... */
#define GROWTH_RATIO_SHARE 16
/* ...and of what it has reused lately: pages that turn over fast will soon fit something. */
#define GROWTH_REUSE_SHARE 32

#define PERIOD_MIN_MS 10
/* A bin keeps the sparse runs that it would draw on in this many ticks. */
#define SPARSE_TICKS_AHEAD 2

/* From here on, a huge page that stays half empty is a small share of the heap. */
#define HUGE_PAGES_FROM PAGES(12 * MiB)

static size_t all_kept(const struct stock *held)
{
	return held->kept[STAGE_DIRTY] + held->kept[STAGE_LAZY];
}

static size_t excess(size_t kept, size_t cap)
{
	return kept > cap ? kept - cap + min_size(cap / UNDERSHOOT_SHARE, UNDERSHOOT_MAX) : 0;
}

struct order retention_after_free(const struct retention *state, const struct stock *held,
				  const struct conditions *now)
{
	size_t cap = retention_cap(state, held, now);
	/* Lazy pages are on their way out, if there is a helper to see to it. */
	bool lazy_counts = !now->attended || now->pressure || !cap;
	size_t counted = lazy_counts ? all_kept(held) : held->kept[STAGE_DIRTY];

	return (struct order){
		.discard = retention_peak_is_within(state, cap) ? 0 : excess(counted, cap),
		.make_lazy = now->decay_ms[STAGE_DIRTY] ? 0 : held->kept[STAGE_DIRTY],
	};
}

static size_t implausible_at(const struct retention *state, u64 now_ms)
{
	return less(state->implausible, less(now_ms, state->debt_ms) * POSSIBLE_REFAULTS_PER_MS);
}

/* With a helper, credit has no bound and does the same job. */
bool retention_doubts_refaults(const struct retention *state, const struct conditions *now,
			       u64 now_ms)
{
	return !now->attended && implausible_at(state, now_ms) >= IMPLAUSIBLE_MIN;
}

bool retention_note_peak(struct retention *state, const struct stock *held,
			 const struct conditions *now, size_t peak, size_t freed)
{
	state->peak = peak <= retention_cap(state, held, now) / PEAK_CAP_SHARE ? peak : 0;
	state->freed_before_peak = freed;
	state->implausible = 0;
	return state->peak;
}

/* A part of a block is not worth more than the pages that it would push out. */
size_t retention_keep_of_huge(const struct retention *state, const struct stock *held,
			      const struct conditions *now, size_t pages)
{
	size_t cap = retention_cap(state, held, now);

	if (pages <= cap)
		return pages;
	return min_size(less(cap, all_kept(held)), retention_credit(state, now));
}

static size_t growth_cap(const struct retention *state, const struct stock *held,
			 const struct conditions *now)
{
	return retention_floor(now) + retention_ratio_pages(held, now) / GROWTH_RATIO_SHARE +
	       state->reused / GROWTH_REUSE_SHARE + state->credit;
}

/* Page for page: that keeps the peak where it is, and no call pays for more than it asked. */
size_t retention_after_growth(const struct retention *state, const struct stock *held,
			      const struct conditions *now, size_t fresh)
{
	return min_size(less(all_kept(held), growth_cap(state, held, now)), fresh);
}

size_t retention_hollow_for_growth(const struct retention *state, const struct stock *held,
				   const struct conditions *now, size_t idle, size_t fresh)
{
	return min_size(less(idle, growth_cap(state, held, now)), fresh);
}

void retention_note_fresh(struct retention *state, size_t pages)
{
	size_t refaults = min_size(pages, state->owed);

	state->owed -= refaults;
	state->refaults += refaults;
	state->grown += pages;
	state->in_use = true;
}

static size_t with_margin(size_t refaults)
{
	return refaults + refaults / CREDIT_MARGIN_SHARE;
}

/* With no advance to bridge the time, a large cycle gets its answer sooner: after one refill. */
static size_t habit_of(size_t cycle, bool attended)
{
	size_t habit = max_size(HABIT_MIN, HABIT_CYCLES * cycle);

	return attended ? habit : min_size(habit, max_size(HABIT_UNATTENDED, cycle));
}

void retention_weigh_refaults(struct retention *state, const struct stock *held,
			      const struct conditions *now, u64 now_ms)
{
	ptrdiff_t habit =
		(ptrdiff_t)habit_of(max_size(held->active, state->refaults), now->attended);
	size_t elapsed_ms = state->debt_ms ? less(now_ms, state->debt_ms) : 0, habitual;

	state->debt -= (ptrdiff_t)(elapsed_ms * AFFORDABLE_REFAULTS_PER_MS);
	if (state->debt < -SAVINGS_MAX)
		state->debt = -SAVINGS_MAX;
	state->debt += (ptrdiff_t)state->refaults;
	habitual = state->debt > habit ? min_size(state->debt - habit, state->refaults) : 0;
	state->debt -= (ptrdiff_t)habitual;
	state->implausible = implausible_at(state, now_ms) + state->refaults;
	state->debt_ms = now_ms;
	state->dense_peak = max_size(state->dense_peak, held->dense);

	if (now->attended) {
		counter_add(state->credit, with_margin(habitual));
		counter_add(state->advance, with_margin(state->refaults - habitual));
	} else {
		counter_add(state->credit,
			    min_size(with_margin(habitual),
				     less(CREDIT_UNATTENDED_MAX, now->total_credit)));
	}
	state->refaults = 0;
}

size_t retention_take_growth(struct retention *state)
{
	size_t grown = state->grown;

	state->grown = 0;
	return grown;
}

/* A page must sit out one whole tick, so it moves on between half the decay time and all of it. */
u64 retention_period_ms(const struct conditions *now, enum stage stage)
{
	return max_size(now->decay_ms[stage] / 2, PERIOD_MIN_MS);
}

static void set_credit(struct retention *state, size_t credit, size_t advance)
{
	WRITE_ONCE(state->credit, credit);
	WRITE_ONCE(state->advance, advance);
}

void retention_reset(struct retention *state)
{
	const size_t rest = offsetof(struct retention, owed);

	set_credit(state, 0, 0);
	memset((char *)state + rest, 0, sizeof(*state) - rest);
}

static size_t faded(size_t credit, size_t unused)
{
	return less(credit, unused + credit / CREDIT_FADE_SHARE);
}

void retention_tick(struct retention *state, const struct stock *held, enum stage stage)
{
	size_t unused = min_size(state->unused[stage], held->kept[stage]);

	state->due[stage] = unused;
	state->unused[stage] = held->kept[stage];
	if (stage != STAGE_DIRTY)
		return;
	/* The cycle is over, and ticks are about to stop: there is no time to fade. */
	if (!all_kept(held) && !state->in_use) {
		set_credit(state, 0, 0);
		state->owed = state->reused = state->peak = 0;
	}
	set_credit(state, faded(state->credit, less(unused, state->advance)),
		   faded(state->advance, unused));
	state->dense_peak = state->in_use ? state->dense_peak / 2 : 0;
	state->owed /= 2;
	state->reused /= 2;
	state->in_use = false;
}

/* Without a helper, nothing may come by to finish the job. */
bool retention_decays_lazily(const struct conditions *now)
{
	return now->attended && now->decay_ms[STAGE_LAZY];
}

bool retention_needs_ticks(const struct retention *state, const struct stock *held)
{
	return all_kept(held) || state->credit || state->advance || state->owed || state->reused;
}

size_t retention_spare_runs(size_t sparse, size_t drawn_since, bool for_growth)
{
	if (for_growth)
		return drawn_since ? 0 : sparse;
	return less(sparse, SPARSE_TICKS_AHEAD * drawn_since);
}

enum huge_page_use retention_huge_pages(const struct retention *state, const struct stock *held,
					const struct conditions *now)
{
	if (now->pressure || now->huge_pages == TRISTATE_OFF)
		return HUGE_PAGES_NONE;
	if (now->huge_pages == TRISTATE_ON)
		return HUGE_PAGES_ALL;
	return max_size(held->dense, state->dense_peak) >= HUGE_PAGES_FROM ? HUGE_PAGES_DENSE :
									     HUGE_PAGES_NONE;
}
