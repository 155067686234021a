// SPDX-License-Identifier: MIT
/* Applies the rules to each process, and ranks what they find. */
#include "rules.h"

/* Counters tell only of a lifetime, so a process that has waited for locks is read twice. */
#define WAITS_WORTH_A_SECOND_LOOK 1000
#define SECOND_LOOK_MS 100

void add_finding(const struct diagnosis *diagnosis, const char *kind, u64 bytes, char *cause,
		 char *advice)
{
	struct findings *findings = diagnosis->findings;

	*append(findings->list, findings->count) =
		(struct finding){ kind, bytes, cause, advice, diagnosis->reading, 1 };
}

static int by_bytes(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;

	return compare(right->bytes, left->bytes) ?: strcmp(left->kind, right->kind);
}

static void rank(struct findings *findings)
{
	if (findings->count)
		qsort(findings->list, findings->count, sizeof(*findings->list), by_bytes);
}

/* A process that has gone meanwhile keeps its first reading. */
static u64 waits_per_second(const struct reading *reading)
{
	u64 before = lock_waits(&reading->snapshot.totals), passed = now_ms() - reading->taken_ms;
	struct target_failure failure = { 0 };
	struct target target = *reading->target;
	struct snapshot later = { 0 };

	if (!target_is_process(&target) || before < WAITS_WORTH_A_SECOND_LOOK)
		return 0;
	sleep_ms(sub_or_zero(SECOND_LOOK_MS, passed));
	target.failure = &failure;
	if (!remote_counts(&target, &later))
		return 0;
	return sub_or_zero(lock_waits(&later.totals), before) * 1000 /
	       (now_ms() - reading->taken_ms ?: 1);
}

struct findings *findings_of_each(const struct readings *readings)
{
	struct findings *each = zeroed_array(readings->count, sizeof(*each));

	for (size_t i = 0; i < readings->count; i++) {
		const struct reading *reading = &readings->list[i];
		struct diagnosis diagnosis = { reading,
					       reading->target,
					       &reading->snapshot.totals,
					       target_is_process(reading->target),
					       "PID",
					       &each[i] };

		if (diagnosis.running)
			snprintf(diagnosis.pid, sizeof(diagnosis.pid), "%d", reading->pid);
		diagnose_memory(&diagnosis);
		diagnose_speed(&diagnosis, waits_per_second(reading));
		rank(&each[i]);
	}
	return each;
}

void findings_free(struct findings *each, size_t count)
{
	for (struct findings *findings = each; findings < each + count; findings++) {
		for (size_t i = 0; i < findings->count; i++) {
			free(findings->list[i].cause);
			free(findings->list[i].advice);
		}
		free(findings->list);
	}
	free(each);
}

/* The bytes are not summed: forked workers share most of theirs. */
static void merge_one(struct findings *merged, const struct finding *finding)
{
	for (size_t i = 0; i < merged->count; i++) {
		struct finding *known = &merged->list[i];
		size_t processes = known->processes + 1;

		if (strcmp(known->kind, finding->kind) != 0)
			continue;
		if (finding->bytes > known->bytes)
			*known = *finding;
		known->processes = processes;
		return;
	}
	*append(merged->list, merged->count) = *finding;
}

struct findings findings_merge(const struct findings *each, size_t count)
{
	struct findings merged = { 0 };

	for (const struct findings *findings = each; findings < each + count; findings++)
		for (size_t i = 0; i < findings->count; i++)
			merge_one(&merged, &findings->list[i]);
	rank(&merged);
	return merged;
}
