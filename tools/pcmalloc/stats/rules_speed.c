// SPDX-License-Identifier: MIT
/* The findings that cost time. */
#include "options/loader.h"
#include "rules.h"

/* A wait takes a microsecond or more, so this many cost some percent of a CPU. */
#define WAITS_PER_SECOND_MIN 20000
/* For a core, which has no rate. */
#define LIFETIME_WAITS_MIN 100000
#define LIFETIME_WAITS_PERCENT 5

/* In the fallback mode a thread that finds a cache locked takes the next, so those are no waits. */
u64 lock_waits(const struct pcmalloc_stats *totals)
{
	return totals->bin_lock.collided + totals->page_lock.collided +
	       totals->directory_lock.collided;
}

static void find_fallback(const struct diagnosis *diagnosis)
{
	const struct options *chosen = &diagnosis->target->options;

	if (!snapshot_knows(&diagnosis->reading->snapshot, mode) ||
	    diagnosis->totals->mode != PCMALLOC_MODE_FALLBACK || !chosen->cache)
		return;
	add_finding(
		diagnosis, "fallback", 0,
		format("The caches are in the fallback mode, where each malloc and free takes a lock, because %s.",
		       chosen->rseq == RSEQ_OFF ?
			       "rseq:off is set" :
			       "the kernel, a seccomp filter or an emulator denies the process rseq or membarrier"),
		format("%s",
		       chosen->rseq == RSEQ_OFF ?
			       "restart it with rseq:auto." :
			       "run 'pcmalloc doctor' where the service runs; it names what is missing."));
}

static char *advise_on_locks(const struct diagnosis *diagnosis)
{
	const struct options *chosen = &diagnosis->target->options;
	struct option_loader defaults;

	option_loader_init(&defaults);
	if (chosen->check)
		return format("restart it with check:off, since checking bypasses the caches.");
	if (!chosen->cache)
		return format("restart it with cache:on.");
	if (chosen->cache_max_size < defaults.values.cache_max_size)
		return format("restart it with cache_max_size:%luK.",
			      defaults.values.cache_max_size / KiB);
	if (chosen->cache_budget < defaults.values.cache_budget)
		return format("'pcmalloc set %s cache_budget:%luM', so that the caches may grow.",
			      diagnosis->pid, defaults.values.cache_budget / MiB);
	if (chosen->arenas)
		return format(
			"restart it with arenas:auto, so that busy CPUs get arenas of their own.");
	return format(
		"'pcmalloc profile %s --churn' shows which code allocates most. Have it reuse its blocks, above all long ones and those that another thread frees.",
		diagnosis->pid);
}

static void find_lock_waits(const struct diagnosis *diagnosis, u64 waits_per_second)
{
	const struct pcmalloc_stats *totals = diagnosis->totals;
	u64 taken = totals->bin_lock.taken + totals->page_lock.taken + totals->directory_lock.taken;
	u64 waits = lock_waits(totals);
	char *cause;

	if (waits_per_second >= WAITS_PER_SECOND_MIN)
		cause = format("Threads wait for the allocator's locks %lu times a second.",
			       waits_per_second);
	else if (!diagnosis->running && waits >= LIFETIME_WAITS_MIN &&
		 waits >= taken / 100 * LIFETIME_WAITS_PERCENT)
		cause = format(
			"Threads waited for the allocator's locks %lu times, of %lu that they took one.",
			waits, taken);
	else
		return;
	add_finding(diagnosis, "lock_waits", 0, cause, advise_on_locks(diagnosis));
}

void diagnose_speed(const struct diagnosis *diagnosis, u64 waits_per_second)
{
	find_fallback(diagnosis);
	find_lock_waits(diagnosis, waits_per_second);
}
