// SPDX-License-Identifier: MIT
#include <errno.h>

#include "../commands.h"
#include "readings.h"

/* If the process has gone meanwhile, /proc gave figures that are short, and no error. */
static bool ask_kernel(struct target *target, unsigned int extras, struct reading *reading)
{
	u64 resident = reading->snapshot.totals.resident, others = 0;

	if (!footprint_read(target->thread, resident, &reading->footprint) ||
	    ((extras & READINGS_PSS) &&
	     !footprint_charged_to_others(target, &reading->ranges, &others)))
		return target_fail_access(target, errno);
	reading->gauges[GAUGE_RSS] = reading->footprint.rss;
	reading->gauges[GAUGE_PSS] = sub_or_zero(resident, others);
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

static void free_reading(struct reading *reading)
{
	free(reading->snapshot.details);
	free(reading->ranges.list);
}

static bool take_reading(struct target *target, unsigned int extras, struct reading *reading)
{
	*reading = (struct reading){ target, .pid = target->pid, .taken_ms = now_ms() };
	if (extras & READINGS_DETAILS)
		reading->snapshot.details = resize_array(NULL, 1, sizeof(struct details));
	if (!remote_survey(target, &reading->snapshot, &reading->ranges) ||
	    (target_is_process(target) && !ask_kernel(target, extras, reading))) {
		free_reading(reading);
		return false;
	}
	guarding_read(target, &reading->guarding);
	set_gauges(reading);
	return true;
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct reading *)a)->pid - ((const struct reading *)b)->pid;
}

static void note_change(struct reading *reading, const struct readings *earlier)
{
	const struct reading *before;

	if (!earlier->count)
		return;
	before = bsearch(reading, earlier->list, earlier->count, sizeof(*before), compare_pids);
	for (enum gauge gauge = 0; before && gauge < GAUGE_COUNT; gauge++) {
		reading->step[gauge] = (long)(reading->gauges[gauge] - before->gauges[gauge]);
		reading->growth[gauge] = before->growth[gauge] + reading->step[gauge];
	}
}

void readings_take(struct readings *readings, struct target *targets, size_t count,
		   unsigned int extras)
{
	struct readings earlier = *readings;
	struct reading reading;

	readings->list = NULL;
	readings->count = 0;
	readings->previous_ms = readings->taken_ms;
	readings->taken_ms = now_ms();
	if (!readings->rounds++)
		readings->first_ms = readings->previous_ms = readings->taken_ms;
	clock_gettime(CLOCK_REALTIME, &readings->time);
	for (size_t i = 0; i < count; i++) {
		if (target_failed(&targets[i]) || !take_reading(&targets[i], extras, &reading))
			continue;
		note_change(&reading, &earlier);
		*append(readings->list, readings->count) = reading;
	}
	for (size_t i = 0; i < earlier.count; i++)
		free_reading(&earlier.list[i]);
	free(earlier.list);
}

struct reading readings_total(const struct readings *readings)
{
	struct reading total = { .unknown = { [GAUGE_RSS] = true, [GAUGE_RESIDENT] = true } };

	for (size_t i = 0; i < readings->count; i++) {
		for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
			total.gauges[gauge] += readings->list[i].gauges[gauge];
			total.growth[gauge] += readings->list[i].growth[gauge];
			total.unknown[gauge] |= readings->list[i].unknown[gauge];
		}
	}
	return total;
}
