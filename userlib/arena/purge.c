// SPDX-License-Identifier: MIT
#include "arena/placement.h"
#include "arena/purge.h"
#include "arena/sparse_runs.h"
#include "base/os.h"
#include "pages/release.h"
#include "pages/spares.h"
#include "pages/thp.h"

/* If the bound is still exceeded after so many, others are freeing, and one of them takes over. */
#define ROUNDS_FOR_OTHERS 4
/* The shortest tick, and the pause before work that a tick had no effort left for. */
#define PERIOD_MIN_MS 10

/* In pages: the oldest of any stage, and of those at least so many dirty. */
struct excess {
	size_t any, dirty;
	size_t over_bound;
	size_t room; /* below the peak */
};

void purge_set_decay(struct arena *arena, enum stage stage, u32 ms)
{
	for (int each = 0; each < NR_STAGES && !READ_ONCE(arena->pages.has_own_decay); each++)
		WRITE_ONCE(arena->pages.decay[each].own_ms, purge_decay_ms(arena, each));
	WRITE_ONCE(arena->pages.decay[stage].own_ms, ms);
	WRITE_ONCE(arena->pages.has_own_decay, true);
}

/* Lazy pages are on their way out, so the cap counts them only if no helper sees to that. */
static struct excess find_excess(void)
{
	struct demand now;
	struct allowance allowed = demand_allowance(&now);
	size_t kept = all_kept(&now.counts), most = allowed.ceiling;

	if (READ_ONCE(first_arena.credit) != allowed.credit)
		WRITE_ONCE(first_arena.credit, allowed.credit);
	return (struct excess){
		.any = retention_excess(kept,
					demand_attended() ? most : min_size(most, allowed.cap)),
		.dirty = retention_excess(now.counts.kept[STAGE_DIRTY], allowed.cap),
		.over_bound = sub_or_zero(kept, allowed.bound),
		.room = allowed.below_peak,
	};
}

/* Nobody waits for another purger. Returns the pages given back. */
static size_t discard_from(struct page_heap *heap, const struct excess *excess, size_t *effort)
{
	enum release_way way = excess->dirty ? RELEASE_WHOLE_STEPS_FIRST : RELEASE_AT_ONCE;
	size_t lazy, dirty;

	if (!all_kept(&heap->counts) || !release_begin(heap, false))
		return 0;
	lazy = release_pages(heap, STAGE_LAZY, excess->any, RELEASE_AT_ONCE, effort);
	dirty = release_pages(heap, STAGE_DIRTY,
			      max_size(excess->dirty, sub_or_zero(excess->any, lazy)), way, effort);
	release_end(heap);
	demand_report(heap);
	return lazy + dirty;
}

/*
 * From @own first, then from whichever arena has them. Pages over the bound go whatever the effort:
 * there can be many only when a helper has just left. Returns the excess that remains.
 */
static struct excess discard_excess(struct arena *own, size_t *effort, size_t *discarded)
{
	struct excess excess = find_excess();
	struct arena *arena = own;

	for (unsigned int next = 0, rounds = 0; excess.any || excess.dirty;) {
		*effort = max_size(*effort, excess.over_bound);
		if (!*effort)
			break;
		/* The caller is using its own arena, or has pinned it. */
		if (arena == own || (all_kept(&arena->pages.counts) && arena_pin(arena, false))) {
			*discarded += discard_from(&arena->pages, &excess, effort);
			if (arena != own)
				arena_unpin(arena);
		}
		excess = find_excess();
		arena = arena_at(next++);
		if (arena)
			continue;
		if (!excess.over_bound || ++rounds == ROUNDS_FOR_OTHERS)
			break;
		arena = own;
		next = 0;
	}
	return excess;
}

/* For a dirty_decay of 0. */
static void skip_dirty_stage(struct arena *arena, size_t *effort)
{
	struct page_heap *heap = &arena->pages;
	enum release_way way = purge_decay_ms(arena, STAGE_LAZY) ? RELEASE_LAZILY : RELEASE_AT_ONCE;

	for (int round = 0; round < ROUNDS_FOR_OTHERS &&
			    READ_ONCE(heap->counts.kept[STAGE_DIRTY]) && release_begin(heap, false);
	     round++) {
		release_pages(heap, STAGE_DIRTY, SIZE_MAX, way, effort);
		release_end(heap);
	}
	demand_report(heap);
}

static size_t discard_between_survivors(struct arena *arena, size_t pages, size_t *effort)
{
	size_t discarded = 0;

	if (!trylock(&arena->pages.purge_lock, RANK_PURGE))
		return 0;
	sparse_runs_choose(arena, false);
	for (size_t left = 0; !left && *effort && discarded < pages;) {
		size_t purged;

		/* The effort for one batch. If some is left, no chosen run is. */
		left = EFFORT_PER_SYSCALL;
		purged = sparse_runs_purge(arena, &left);
		discarded += purged;
		*effort = sub_or_zero(*effort, purged + EFFORT_PER_SYSCALL);
	}
	unlock(&arena->pages.purge_lock, RANK_PURGE);
	demand_report(&arena->pages);
	return discarded;
}

/* Only a huge block can use a spare, so it makes way for fresh pages in chunks even below the peak. */
static size_t give_up_spares(struct page_heap *heap, size_t pages)
{
	size_t done = 0;

	if (!release_begin(heap, false))
		return 0;
	while (done < pages && heap->spare_pages)
		done += spares_release(heap, pages - done);
	release_end(heap);
	demand_report(heap);
	return done;
}

void purge_review(struct arena *arena, size_t pages)
{
	struct page_heap *heap = &arena->pages;
	struct arena *near[DETOUR_ARENAS];
	size_t fresh, effort, discarded = 0;
	bool took_kept = all_kept(&heap->counts) < all_kept(&heap->reported);
	struct excess excess;

	if (os_in_hook)
		return;
	fresh = demand_report(heap);
	/* Using kept pages again makes no excess. */
	if (took_kept && !fresh && !pages)
		return;
	/* Freed pages add to those kept, and lower the cap as well. */
	effort = max_size(fresh, pages + pages * option(dirty_ratio) / 100) + EFFORT_EXTRA;
	if (fresh && READ_ONCE(arena->home->pages.spare_pages))
		discarded = give_up_spares(&arena->home->pages, fresh);
	excess = discard_excess(arena, &effort, &discarded);
	if (unlikely(!purge_decay_ms(arena, STAGE_DIRTY)))
		skip_dirty_stage(arena, &effort);
	rcu_poll();
	/* Page for page, from between survivors, if free runs did not make up for the growth. */
	effort = EFFORT_EXTRA;
	for (size_t i = 0, count = arena_and_neighbours(arena, near); i < count; i++)
		if (effort && discarded < fresh && sparse_runs_estimate(near[i]) > excess.room)
			discarded += discard_between_survivors(near[i], fresh - discarded, &effort);
}

/* A page must sit out one whole tick, so it moves on between half the decay time and all of it. */
static u64 period_ms(const struct arena *arena, enum stage stage)
{
	return max_size(purge_decay_ms(arena, stage) / 2, PERIOD_MIN_MS);
}

/* What the program has asked to be kept does not decay. */
static void tick_stage(struct arena *arena, enum stage stage, bool due, size_t *effort)
{
	struct page_heap *heap = &arena->pages;
	struct decay *decay = &heap->decay[stage];
	size_t kept = heap->counts.kept[stage], stays = READ_ONCE(demand_settings.reserve);
	bool lazily =
		stage == STAGE_DIRTY && demand_attended() && purge_decay_ms(arena, STAGE_LAZY);
	size_t released;

	if (due) {
		decay->due = decay->unused;
		decay->unused = kept;
	}
	decay->due = min_size(decay->due, sub_or_zero(kept, stage == STAGE_DIRTY ? stays : 0));
	released = release_pages(heap, stage, decay->due, lazily ? RELEASE_LAZILY : RELEASE_AT_ONCE,
				 effort);
	decay->due = sub_or_zero(decay->due, released);
}

/* Returns the milliseconds until the arena's next tick, or PURGE_NOTHING_KEPT. */
static u64 tick_arena(struct arena *arena, u64 now_ms, bool reviewing, size_t *effort)
{
	struct page_heap *heap = &arena->pages;
	u64 wait = PURGE_NOTHING_KEPT;
	bool due = false, busy;
	size_t discarded = 0;

	if (!release_begin(heap, false))
		return PERIOD_MIN_MS;
	/* The lazy ones first, so that those which are about to join them start afresh. */
	for (int stage = NR_STAGES - 1; stage >= 0; stage--) {
		u64 *ticked_ms = &heap->decay[stage].ticked_ms, period = period_ms(arena, stage);

		due = now_ms - *ticked_ms >= period;
		*ticked_ms = due ? now_ms : *ticked_ms;
		wait = min_size(wait, period - (now_ms - *ticked_ms));
		tick_stage(arena, stage, due, effort);
	}
	if (due && !heap->step_rest_used && !READ_ONCE(demand_settings.reserve))
		release_step_rest(heap);
	heap->step_rest_used &= !due;
	busy = all_kept(&heap->counts) + (heap->step_rest ? heap->step_rest->pages : 0) >
	       READ_ONCE(demand_settings.reserve);
	if (!busy && arena != &first_arena && !READ_ONCE(arena->cpus))
		release_growing_chunk(heap);
	page_heap_unlock(heap);
	if (due)
		sparse_runs_choose(arena, false);
	sparse_runs_purge(arena, effort);
	unlock(&heap->purge_lock, RANK_PURGE);
	demand_report(heap);
	discard_excess(arena, effort, &discarded);
	busy |= all_kept(&heap->counts) > READ_ONCE(demand_settings.reserve);
	return busy || sparse_runs_estimate(arena) || (reviewing && arena->serves_cpus) ?
		       wait :
		       PURGE_NOTHING_KEPT;
}

u64 purge_tick(u64 now_ms)
{
	static u64 faded_ms;
	size_t effort = demand_attended() ? EFFORT_UNLIMITED : EFFORT_EXTRA;
	u64 wait = PURGE_NOTHING_KEPT, period = period_ms(&first_arena, STAGE_DIRTY);
	u64 ticks = faded_ms ? (now_ms - faded_ms) / period : 0;
	bool reviewing = placement_review(now_ms);
	struct arena *arena;

	if (ticks || !faded_ms) {
		demand_fade(ticks);
		faded_ms = now_ms;
	}
	if (thp_tick(ticks))
		wait = period;
	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		if (!arena_pin(arena, false)) {
			wait = READ_ONCE(arena->pages.source) ? PERIOD_MIN_MS : wait;
			continue;
		}
		density_fade(arena->pages.density, ticks);
		wait = min_size(wait, tick_arena(arena, now_ms, reviewing, &effort));
		arena_unpin(arena);
	}
	return effort ? wait : PERIOD_MIN_MS;
}

size_t purge_all(struct arena *arena, bool may_wait)
{
	struct page_heap *heap = &arena->pages;
	size_t effort = EFFORT_UNLIMITED, purged = PURGE_BUSY;

	if (!arena_pin(arena, may_wait))
		return READ_ONCE(heap->source) ? PURGE_BUSY : 0;
	if (release_begin(heap, may_wait)) {
		page_heap_unlock(heap);
		sparse_runs_choose(arena, true);
		purged = sparse_runs_purge(arena, &effort);
		page_heap_lock(heap);
		release_step_rest(heap);
		for (int stage = NR_STAGES - 1; stage >= 0; stage--)
			purged += release_pages(heap, stage, heap->counts.kept[stage],
						RELEASE_AT_ONCE, &effort);
		release_growing_chunk(heap);
		release_end(heap);
		demand_report(heap);
	}
	arena_unpin(arena);
	return purged;
}

void purge_bound(void)
{
	size_t effort = 0, discarded = 0;
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		if (arena->serves_cpus)
			demand_report(&arena->pages);
	discard_excess(&first_arena, &effort, &discarded);
}

/* There is no other thread yet, so this needs no lock. */
void purge_after_fork_in_child(void)
{
	struct arena *arena;

	demand_restart();
	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		if (arena->pages.source)
			demand_inherit(&arena->pages);
	if (READ_ONCE(demand_settings.attended_in)) {
		demand_set_attended(false);
		purge_bound();
	}
}
