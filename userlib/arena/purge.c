// SPDX-License-Identifier: MIT
#include "arena/hollow.h"
#include "arena/placement.h"
#include "arena/purge.h"
#include "arena/usage.h"
#include "base/os.h"

/* With a helper to do the rest, a free gives back no more than the largest run is long. */
#define OWN_SHARE_MAX PAGES(LARGE_MAX)
/* If others are still freeing after so many, one of them will take over. */
#define ROUNDS_FOR_OTHERS 4
/* For work that a tick had no effort left for. */
#define RESUME_MS 10
/* Without a helper, calls come often. This is how soon they notice a shorter decay time. */
#define UNATTENDED_SKIP_MAX_MS 100

bool purge_under_pressure;
u32 purge_attended_in;

void purge_set_pressure(bool near_limit)
{
	WRITE_ONCE(purge_under_pressure, near_limit);
}

/* Set when the helper leaves: the next tick brings the heap within the lower bound, in one go. */
static bool left_unattended;

void purge_set_attended(bool attended)
{
	if (!attended && READ_ONCE(purge_attended_in))
		WRITE_ONCE(left_unattended, true);
	WRITE_ONCE(purge_attended_in, attended ? process_generation() : 0);
}

void purge_set_decay(struct arena *arena, enum stage stage, u32 ms)
{
	for (int each = 0; each < NR_STAGES && !READ_ONCE(arena->pages.has_own_decay); each++)
		WRITE_ONCE(arena->pages.own_decay_ms[each], purge_decay_ms(arena, each));
	WRITE_ONCE(arena->pages.own_decay_ms[stage], ms);
	WRITE_ONCE(arena->pages.has_own_decay, true);
}

static size_t discard_oldest(struct page_heap *heap, size_t pages, struct effort *effort)
{
	size_t lazy = release_pages(heap, STAGE_LAZY, pages, false, effort);

	return lazy + release_pages(heap, STAGE_DIRTY, less(pages, lazy), false, effort);
}

static void enforce_cap(struct page_heap *heap, const struct conditions *now, struct effort *effort)
{
	struct order order = retention_after_free(&heap->retention, &heap->held, now);

	retention_note_forced(&heap->retention, discard_oldest(heap, order.discard, effort));
	release_pages(heap, STAGE_DIRTY, order.make_lazy, true, effort);
}

/*
 * Returns true if the peak has just ceased to be a bound. Nobody knows then which of the kept pages
 * are resident, so all the excess must go. That is cheap, as no more than the cap can be.
 */
static bool peak_is_outgrown(struct page_heap *heap, const struct conditions *now)
{
	struct retention *state = &heap->retention;
	size_t freed = state->freed, relied_on = state->peak, peak;

	if (!relied_on &&
	    !(state->implausible && retention_doubts_refaults(state, now, os_now_ms())))
		return false;
	page_heap_unlock(heap);
	peak = PAGES(os_peak_rss());
	page_heap_lock(heap);
	return !retention_note_peak(state, &heap->held, now, peak, freed) && relied_on;
}

/*
 * Nobody waits for the purge lock. Whoever finds it taken leaves the pages unpaid, and its holder
 * looks for those after unlocking. With a helper, they can wait for the next free or tick.
 */
void purge_after_free(struct arena *arena, size_t pages)
{
	struct page_heap *heap = &arena->pages;
	struct conditions now = purge_conditions(arena);

	__atomic_add_fetch(&heap->unpaid, pages, __ATOMIC_SEQ_CST);
	for (int round = 0; round < ROUNDS_FOR_OTHERS && release_begin(heap, false); round++) {
		pages = __atomic_exchange_n(&heap->unpaid, 0, __ATOMIC_SEQ_CST);
		/* Freed pages add to those kept, and lower the cap as well. */
		pages = min_size(pages + pages * now.ratio / 100,
				 now.attended ? OWN_SHARE_MAX : SIZE_MAX);
		if (peak_is_outgrown(heap, &now))
			pages = EFFORT_UNLIMITED.own;
		enforce_cap(heap, &now, &(struct effort){ pages, EFFORT_EXTRA });
		release_end(heap);
		if (now.attended || !__atomic_load_n(&heap->unpaid, __ATOMIC_SEQ_CST))
			return;
	}
}

static void unlock_purge(struct arena *arena)
{
	unlock(&arena->pages.purge_lock, RANK_PURGE);
	purge_settle(arena);
}

void purge_after_growth(struct arena *arena)
{
	struct page_heap *heap = &arena->pages;
	struct retention *state = &heap->retention;
	struct conditions now = purge_conditions(arena);
	size_t fresh, discarded, hollow, idle = hollow_estimate(arena);
	u64 now_ms = os_now_ms();
	struct effort effort;

	if (!release_begin(heap, false))
		return;
	fresh = retention_take_growth(state);
	retention_weigh_refaults(state, &heap->held, &now, now_ms);
	page_heap_update_totals(heap);
	effort = (struct effort){ min_size(fresh, GROWTH_PER_LOOK), fresh };
	discarded = discard_oldest(heap, retention_after_growth(state, &heap->held, &now, fresh),
				   &effort);
	retention_note_forced(state, discarded);
	hollow =
		retention_hollow_for_growth(state, &heap->held, &now, idle, less(fresh, discarded));
	page_heap_unlock(heap);

	if (hollow) {
		hollow_choose(arena, HOLLOW_FOR_GROWTH);
		hollow_chosen(arena, &(struct effort){ min_size(hollow, GROWTH_PER_LOOK), hollow });
	}
	unlock_purge(arena);
}

struct tick {
	struct conditions now;
	bool due[NR_STAGES];
	struct effort effort;
};

/* Returns whether the arena needs more ticks. */
static bool tick_arena(struct arena *arena, struct tick *tick)
{
	struct page_heap *heap = &arena->pages;
	struct retention *state = &heap->retention;
	bool idle, busy;

	if (!release_begin(heap, tick->now.attended))
		return true;
	idle = tick->due[STAGE_DIRTY] && !state->in_use;
	if (idle)
		release_reserve(heap);
	/* The lazy ones first, so that those which are about to join them start afresh. */
	for (int stage = NR_STAGES - 1; stage >= 0; stage--) {
		bool lazily = stage == STAGE_DIRTY && retention_decays_lazily(&tick->now);
		size_t *due = &state->due[stage];

		if (tick->due[stage])
			retention_tick(state, &heap->held, stage);
		*due = less(*due, release_pages(heap, stage, *due, lazily, &tick->effort));
		*due = min_size(*due, heap->held.kept[stage]);
	}
	enforce_cap(heap, &tick->now, &tick->effort);
	page_heap_update_totals(heap);
	busy = retention_needs_ticks(state, &heap->held) || heap->reserve;
	if (!busy)
		release_empty_chunks(heap, arena == &first_arena || READ_ONCE(arena->cpus));
	page_heap_unlock(heap);

	if (tick->due[STAGE_DIRTY])
		hollow_choose(arena, HOLLOW_FOR_DECAY);
	hollow_chosen(arena, &tick->effort);
	unlock_purge(arena);
	return busy || hollow_estimate(arena);
}

/* Finds the stages of @heap that are due, and returns the time until the next one is. */
static u64 wait_for_ticks(struct page_heap *heap, struct tick *tick, u64 now_ms)
{
	u64 wait = PURGE_NOTHING_KEPT;

	for (int stage = 0; stage < NR_STAGES; stage++) {
		u64 period = retention_period_ms(&tick->now, stage);

		tick->due[stage] = now_ms - heap->ticked_ms[stage] >= period;
		if (tick->due[stage])
			heap->ticked_ms[stage] = now_ms;
		wait = min_size(wait, period - (now_ms - heap->ticked_ms[stage]));
	}
	return wait;
}

u64 purge_tick(u64 now_ms)
{
	static u64 skip_until_ms;
	struct tick tick = { .now = purge_conditions(&first_arena), .effort = { 0, EFFORT_EXTRA } };
	u64 wait = PURGE_NOTHING_KEPT;
	struct arena *arena;
	bool reviewing;

	if (__atomic_exchange_n(&left_unattended, false, __ATOMIC_RELAXED) || tick.now.attended)
		tick.effort = EFFORT_UNLIMITED;
	else if (now_ms < skip_until_ms)
		return skip_until_ms - now_ms;
	reviewing = placement_review(now_ms);
	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		u64 own_wait;

		if (!arena_pin(arena))
			continue;
		tick.now = purge_conditions(arena);
		own_wait = wait_for_ticks(&arena->pages, &tick, now_ms);
		if (tick_arena(arena, &tick) || (reviewing && arena->cached))
			wait = min_size(wait, own_wait);
		arena_unpin(arena);
	}
	skip_until_ms = 0;
	if (!effort_left(&tick.effort))
		return RESUME_MS;
	if (wait != PURGE_NOTHING_KEPT)
		skip_until_ms = now_ms + min_size(wait, UNATTENDED_SKIP_MAX_MS);
	return wait;
}

bool purge_all(struct arena *arena)
{
	struct page_heap *heap = &arena->pages;
	struct effort effort = EFFORT_UNLIMITED;
	size_t purged;

	if (!arena_pin(arena))
		return false;
	lock(&heap->purge_lock, RANK_PURGE);
	hollow_choose(arena, HOLLOW_ALL);
	purged = hollow_chosen(arena, &effort);
	unlock(&heap->purge_lock, RANK_PURGE);

	release_begin(heap, true);
	release_reserve(heap);
	purged += discard_oldest(heap, heap->held.kept[STAGE_DIRTY] + heap->held.kept[STAGE_LAZY],
				 &effort);
	retention_reset(&heap->retention);
	page_heap_update_totals(heap);
	release_empty_chunks(heap, 0);
	release_end(heap);
	purge_settle(arena);
	arena_unpin(arena);
	return purged;
}

/* The child would have to unmap these pages at its exit or exec anyway. */
static void drop_helpers_allowance(void)
{
	struct usage usage = { 0 };
	struct arena *arena;

	if (!READ_ONCE(purge_attended_in))
		return;
	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		usage_add_pages(&usage, arena);
	if (PAGES(usage.dirty + usage.lazy) <=
	    PAGES(usage.active) * option(dirty_ratio) / 100 + CREDIT_UNATTENDED_MAX)
		return;
	purge_set_attended(false);
	purge_tick(os_now_ms());
}

/* There is no other thread yet, so this needs no lock. */
void purge_after_fork_in_child(void)
{
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		arena->pages.held.inherited = arena->pages.held.active;
	drop_helpers_allowance();
}
