// SPDX-License-Identifier: MIT
#include <errno.h>

#include "../commands.h"
#include "census.h"

/* If the process has gone meanwhile, /proc gave figures that are short, and no error. */
static bool ask_kernel(struct target *target, struct heap_ranges *ranges, struct reading *reading)
{
	u64 resident = reading->snapshot.totals.resident, others;

	if (!footprint_read(target->thread, resident, &reading->footprint) ||
	    !footprint_charged_to_others(target->thread, ranges, &others))
		return target_fail_access(target, errno);
	reading->gauges[GAUGE_RSS] = reading->footprint.rss;
	reading->gauges[GAUGE_PSS] = less(resident, others);
	return target_refresh(target);
}

static void set_gauges(struct reading *reading)
{
	const struct snapshot *snapshot = &reading->snapshot;
	const struct pcmalloc_stats *totals = &snapshot->totals;

	reading->gauges[GAUGE_RESIDENT] = totals->resident;
	reading->gauges[GAUGE_ALLOCATED] = totals->allocated;
	reading->gauges[GAUGE_FREE] =
		totals->cached + totals->fragmented + totals->dirty + totals->lazy_held;
	reading->unknown[GAUGE_RESIDENT] = !snapshot_knows(snapshot, resident);
	reading->unknown[GAUGE_PSS] = !snapshot_knows(snapshot, resident);
	reading->unknown[GAUGE_ALLOCATED] = !snapshot_knows(snapshot, allocated);
	reading->unknown[GAUGE_FREE] =
		snapshot->unknown & (FIGURE_BIT(cached) | FIGURE_BIT(fragmented) |
				     FIGURE_BIT(dirty) | FIGURE_BIT(lazy_held));
}

static bool take_reading(struct target *target, unsigned int extras, struct reading *reading)
{
	struct heap_ranges ranges = { 0 };
	bool taken;

	*reading = (struct reading){ target, .pid = target->pid };
	if (extras & CENSUS_DETAILS)
		reading->snapshot.details = resize_array(NULL, 1, sizeof(struct details));
	taken = remote_survey(target, &reading->snapshot, extras & CENSUS_PSS ? &ranges : NULL) &&
		(!target_is_process(target) || ask_kernel(target, &ranges, reading));
	free(ranges.list);
	if (!taken) {
		free(reading->snapshot.details);
		return false;
	}
	set_gauges(reading);
	return true;
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct reading *)a)->pid - ((const struct reading *)b)->pid;
}

static void note_change(struct reading *reading, const struct census *earlier)
{
	const struct reading *before;

	if (!earlier->count)
		return;
	before = bsearch(reading, earlier->readings, earlier->count, sizeof(*before), compare_pids);
	for (enum gauge gauge = 0; before && gauge < GAUGE_COUNT; gauge++) {
		reading->step[gauge] = (long)(reading->gauges[gauge] - before->gauges[gauge]);
		reading->growth[gauge] = before->growth[gauge] + reading->step[gauge];
	}
}

void census_take(struct census *census, struct target *targets, size_t count, unsigned int extras)
{
	struct census earlier = *census;
	struct reading reading;

	census->readings = NULL;
	census->count = 0;
	census->previous_ms = census->taken_ms;
	census->taken_ms = now_ms();
	if (!census->rounds++)
		census->first_ms = census->previous_ms = census->taken_ms;
	clock_gettime(CLOCK_REALTIME, &census->time);
	for (size_t i = 0; i < count; i++) {
		if (target_failed(&targets[i]) || !take_reading(&targets[i], extras, &reading))
			continue;
		note_change(&reading, &earlier);
		*append(census->readings, census->count) = reading;
	}
	for (size_t i = 0; i < earlier.count; i++)
		free(earlier.readings[i].snapshot.details);
	free(earlier.readings);
}

struct reading census_total(const struct census *census)
{
	struct reading total = { .unknown = { [GAUGE_RSS] = true, [GAUGE_RESIDENT] = true } };

	for (size_t i = 0; i < census->count; i++) {
		for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
			total.gauges[gauge] += census->readings[i].gauges[gauge];
			total.growth[gauge] += census->readings[i].growth[gauge];
			total.unknown[gauge] |= census->readings[i].unknown[gauge];
		}
	}
	return total;
}
