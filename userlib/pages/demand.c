// SPDX-License-Identifier: MIT
#include "base/os.h"
#include "pages/demand.h"

struct demand demand __cacheline_aligned;
struct demand_settings demand_settings __cacheline_aligned;

/* The process's peak RSS when it was last read, and the pages freed since. */
static size_t peak_rss, freed_since_rss = UNATTENDED_MAX;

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

void demand_set_requested(size_t bytes)
{
	WRITE_ONCE(demand_settings.requested, PAGES(bytes));
}

void demand_set_no_mappings(bool none)
{
	WRITE_ONCE(demand_settings.no_mappings, none);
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

/* Racing reports can leave a total below zero for a moment. */
static size_t read_total(const size_t *total)
{
	size_t pages = READ_ONCE(*total);

	return (ptrdiff_t)pages < 0 ? 0 : pages;
}

size_t demand_active(void)
{
	return read_total(&demand.counts.active);
}

static void note_peak(void)
{
	size_t active = demand_active(), in_use = active + read_total(&demand.huge);

	if (in_use > READ_ONCE(demand.peak))
		WRITE_ONCE(demand.peak, in_use);
	if (active < READ_ONCE(demand.inherited))
		WRITE_ONCE(demand.inherited, active);
}

void demand_add_cached(ptrdiff_t bytes)
{
	add(&demand.cached, bytes / (ptrdiff_t)PAGE_BYTES);
}

void demand_add_huge(ptrdiff_t bytes)
{
	add(&demand.huge, bytes / (ptrdiff_t)PAGE_BYTES);
	add(&demand.turnover, bytes < 0 ? PAGES((size_t)-bytes) : 0);
	note_peak();
}

/* The total stays the sum of what was reported, in whatever order threads come. */
static size_t report(size_t *total, size_t *reported, const size_t *count)
{
	size_t now = READ_ONCE(*count), before = READ_ONCE(*reported);

	if (process_never_threaded())
		WRITE_ONCE(*reported, now);
	else if (now != before)
		before = __atomic_exchange_n(reported, now, __ATOMIC_RELAXED);
	add(total, now - before);
	return now - before;
}

size_t demand_report(struct page_heap *heap)
{
	size_t grown = report(&demand.counts.active, &heap->reported.active, &heap->counts.active);

	for (int stage = 0; stage < NR_STAGES; stage++)
		grown += report(&demand.counts.kept[stage], &heap->reported.kept[stage],
				&heap->counts.kept[stage]);
	add(&freed_since_rss, report(&demand.turnover, &heap->freed_reported, &heap->freed));
	note_peak();
	return read_total(&grown);
}

/*
 * Big blocks that are hardly written can exceed the bound in name only. No more can be resident
 * than the process's peak RSS, and what it has freed since that was read.
 */
static bool rss_is_within(size_t bound)
{
	if (READ_ONCE(peak_rss) > bound / 2)
		return false;
	if (READ_ONCE(peak_rss) + READ_ONCE(freed_since_rss) < min_size(bound, UNATTENDED_MAX))
		return true;
	WRITE_ONCE(freed_since_rss, 0);
	WRITE_ONCE(peak_rss, PAGES(os_peak_rss() ?: SIZE_MAX));
	return READ_ONCE(peak_rss) <= bound / 2;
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
		.inherited = READ_ONCE(demand.inherited),
		.cached = read_total(&demand.cached),
	};
}

struct allowance demand_allowance(struct demand *copy)
{
	struct conditions now = {
		.ratio = option(dirty_ratio),
		.limit = READ_ONCE(demand_settings.limit),
		.requested = READ_ONCE(demand_settings.requested),
		.attended = demand_attended(),
		.pressure = READ_ONCE(demand_settings.pressure),
	};
	struct allowance allowed;

	*copy = copy_demand();
	allowed = retention_allowance(copy, &now);
	if (min_size(all_kept(&copy->counts), allowed.cap) > allowed.bound &&
	    rss_is_within(allowed.bound))
		allowed.bound = SIZE_MAX;
	return allowed;
}

void demand_fade(u64 ticks)
{
	struct demand before = copy_demand(), after = retention_fade(before, ticks);

	add(&demand.turnover, after.turnover - before.turnover);
	WRITE_ONCE(demand.peak, after.peak);
	note_peak();
}

/* Another thread may have been halfway through a report. */
void demand_restart(void)
{
	demand = (struct demand){ .peak = demand.peak, .cached = demand.cached };
	peak_rss = 0;
	freed_since_rss = UNATTENDED_MAX;
}

void demand_inherit(struct page_heap *heap)
{
	heap->reported = (struct page_counts){ 0 };
	heap->freed_reported = heap->freed;
	demand.huge += PAGES(heap->huge_bytes);
	demand_report(heap);
	demand.inherited = demand.counts.active;
}
