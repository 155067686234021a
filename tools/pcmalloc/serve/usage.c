// SPDX-License-Identifier: MIT
#include "../commands.h"
#include "../stats/limit.h"
#include "../stats/mappings.h"
#include "../target/processes.h"
#include "usage.h"

static u64 read_field(const struct target *target, const char *name, const char *key)
{
	FILE *file = process_open(target->thread, name);
	char line[256];
	u64 bytes = 0;

	if (!file)
		return 0;
	while (!bytes && fgets(line, sizeof(line), file))
		add_proc_field(line, key, &bytes);
	fclose(file);
	return bytes;
}

/* PSS counts a page of forked workers once, but takes a walk over the page tables. */
static u64 memory_of(const struct target *target, bool shares)
{
	u64 pss = shares ? read_field(target, "smaps_rollup", "Pss:") : 0;

	return pss ?: read_field(target, "status", "VmRSS:");
}

static void note_cgroup(struct tally *tally, const struct target *target)
{
	FILE *file = process_open(target->thread, "cgroup");
	char cgroup[sizeof(tally->cgroup)] = "";

	if (!file)
		return;
	if (fread(cgroup, 1, sizeof(cgroup) - 1, file) && !*tally->cgroup)
		memcpy(tally->cgroup, cgroup, sizeof(cgroup));
	tally->other_cgroups |= *cgroup && strcmp(cgroup, tally->cgroup) != 0;
	fclose(file);
}

void tally_add(struct tally *tally, struct target *target)
{
	struct snapshot snapshot = { 0 };

	if (!remote_counts(target, &snapshot))
		return;
	tally->count++;
	tally->usage.memory += memory_of(target, tally->several);
	tally->usage.allocated += snapshot.totals.allocated;
	if (target->options.limit > LIMIT_OFF) {
		tally->own_limits++;
		tally->sum_of_own_limits += snapshot.totals.limit;
	} else if (!tally->cgroup_used) {
		/* One that follows the cgroup is believed. Others may have an old limit, or none. */
		tally->cgroup_used = limit_cgroup_used(target);
		tally->cgroup_limit = snapshot.totals.limit ?: tally->cgroup_limit;
	}
	note_cgroup(tally, target);
}

struct usage tally_result(const struct tally *tally)
{
	struct usage usage = tally->usage;

	if (tally->own_limits == tally->count) {
		usage.limit = tally->sum_of_own_limits;
	} else if (!tally->other_cgroups) {
		usage.limit = tally->cgroup_limit;
		usage.cgroup = tally->cgroup_used;
	}
	return usage;
}
