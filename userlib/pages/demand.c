// SPDX-License-Identifier: MIT
#include "pages/demand.h"

struct demand demand __cacheline_aligned;
struct demand_settings demand_settings __cacheline_aligned;

void demand_set_limit(size_t bytes)
{
	WRITE_ONCE(demand_settings.limit, PAGES(bytes));
}

void demand_set_pressure(bool near_limit)
{
	WRITE_ONCE(demand_settings.pressure, near_limit);
}

void demand_set_attended(bool attended)
{
	WRITE_ONCE(demand_settings.attended_in, attended ? process_generation() : 0);
}

void demand_set_reserve(size_t bytes)
{
	WRITE_ONCE(demand_settings.reserve, PAGES(bytes));
}

void demand_add_heaps(int heaps)
{
	__atomic_add_fetch(&demand_settings.heaps, heaps, __ATOMIC_RELAXED);
}

static void add(size_t *total, size_t pages)
{
	if (pages && process_never_threaded())
		counter_add(*total, pages);
	else if (pages)
		__atomic_add_fetch(total, pages, __ATOMIC_RELAXED);
}

/* Racing reports can leave a total or a change below zero for a moment. */
static size_t not_negative(ptrdiff_t pages)
{
	return pages < 0 ? 0 : pages;
}

static size_t read_total(const size_t *total)
{
	return not_negative((ptrdiff_t)READ_ONCE(*total));
}

size_t demand_active(void)
{
	return read_total(&demand.counts.active);
}

size_t demand_gap(void)
{
	return sub_or_zero(READ_ONCE(demand.peak), demand_active() + read_total(&demand.huge));
}

static struct demand copy_demand(void)
{
	return (struct demand){
		.counts = { demand_active(),
			    { read_total(&demand.counts.kept[STAGE_DIRTY]),
			      read_total(&demand.counts.kept[STAGE_LAZY]) } },
		.huge = read_total(&demand.huge),
		.peak = READ_ONCE(demand.peak),
		.turnover = read_total(&demand.turnover),
		.holes = READ_ONCE(demand.holes),
		.inherited = READ_ONCE(demand.inherited),
	};
}

/* Racing callers may lose each other's changes, which the next ones make up for. */
static void note_use(size_t reused, size_t fresh)
{
	struct demand now = copy_demand();
	size_t rise = sub_or_zero(now.counts.active + now.huge, now.peak);

	if (rise)
		WRITE_ONCE(demand.peak, now.peak + rise);
	if (now.counts.active < now.inherited)
		WRITE_ONCE(demand.inherited, now.counts.active);
	WRITE_ONCE(demand.holes, retention_holes(&now, reused, fresh, rise));
}

void demand_add_huge(ptrdiff_t bytes)
{
	add(&demand.huge, bytes / (ptrdiff_t)PAGE_BYTES);
	add(&demand.turnover, bytes < 0 ? PAGES((size_t)-bytes) : 0);
	note_use(0, 0);
}

/* How far @count has moved since it was last reported. No change is returned to two threads. */
static ptrdiff_t take_change(size_t *reported, const size_t *count)
{
	size_t now = READ_ONCE(*count), before = READ_ONCE(*reported);

	if (process_never_threaded())
		WRITE_ONCE(*reported, now);
	else if (now != before)
		before = __atomic_exchange_n(reported, now, __ATOMIC_RELAXED);
	return (ptrdiff_t)(now - before);
}

size_t demand_report(struct page_heap *heap)
{
	ptrdiff_t gained = take_change(&heap->reported.active, &heap->counts.active);
	ptrdiff_t freed = take_change(&heap->freed_reported, &heap->freed);
	size_t fresh = not_negative(take_change(&heap->fresh_reported, &heap->fresh));

	add(&demand.counts.active, gained);
	add(&demand.turnover, freed);
	for (int stage = 0; stage < NR_STAGES; stage++)
		add(&demand.counts.kept[stage],
		    take_change(&heap->reported.kept[stage], &heap->counts.kept[stage]));
	note_use(sub_or_zero(not_negative(gained + freed), fresh), fresh);
	return fresh;
}

size_t demand_most_kept(void)
{
	size_t most = option(dirty_ratio) ? SIZE_MAX : READ_ONCE(demand_settings.reserve);
	size_t limit = READ_ONCE(demand_settings.limit);

	if (option(dirty_max))
		most = min_size(most, PAGES(option(dirty_max)));
	if (limit)
		most = min_size(most, limit / LIMIT_SHARE);
	return READ_ONCE(demand_settings.pressure) ? min_size(most, RETENTION_FLOOR / 4) : most;
}

struct allowance demand_allowance(struct demand *copy)
{
	struct conditions now = {
		.ratio = option(dirty_ratio),
		.most = demand_most_kept(),
		.reserve = READ_ONCE(demand_settings.reserve),
		.attended = demand_attended(),
		.worker = demand_is_worker(),
	};

	*copy = copy_demand();
	return retention_allowance(copy, &now);
}

void demand_fade(u64 ticks)
{
	struct demand before = copy_demand(), after = retention_fade(before, ticks);

	add(&demand.turnover, after.turnover - before.turnover);
	WRITE_ONCE(demand.peak, after.peak);
	WRITE_ONCE(demand.holes, after.holes);
	note_use(0, 0);
}

/* Another thread may have been halfway through a report. */
void demand_restart(void)
{
	demand = (struct demand){ .peak = demand.peak };
	demand_settings.forked = true;
}

void demand_inherit(struct page_heap *heap)
{
	heap->reported = (struct page_counts){ 0 };
	heap->freed_reported = heap->freed;
	heap->fresh_reported = heap->fresh;
	density_fade(heap->density, UINT64_MAX);
	demand.huge += PAGES(heap->huge_bytes);
	demand_report(heap);
	demand.inherited = demand.counts.active;
}
