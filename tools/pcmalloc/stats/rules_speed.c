// SPDX-License-Identifier: MIT
/* The findings that cost time. */
#include <unistd.h>

#include "../target/processes.h"
#include "mappings.h"
#include "options/loader.h"
#include "rules.h"

/* A wait takes a microsecond or more, so this many cost some percent of a CPU. */
#define WAITS_PER_SECOND_MIN 20000
/* For a core, which has no rate. */
#define LIFETIME_WAITS_MIN 100000
#define LIFETIME_WAITS_PERCENT 5
/* The TLB covers a few MiB of small pages, and misses begin to cost percents at many times that. */
#define LARGE_HEAP (128 * MiB)
/* Huge pages would make the rest resident too, so this much of the heap must be already. */
#define RESIDENT_PERCENT_MIN 95
#define HUGE_PERCENT_MAX 25
#define HUGE_PAGES_SETTING "/sys/kernel/mm/transparent_hugepage/enabled"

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

/* Whether a line of @file has @text. Closes the file, which may be NULL. */
static bool has_line_with(FILE *file, const char *text)
{
	bool found = false;
	char line[256];

	while (file && !found && fgets(line, sizeof(line), file))
		found = strstr(line, text);
	if (file)
		fclose(file);
	return found;
}

/* The library asks for huge pages only where small ones are 4 KiB. */
static bool could_have_huge_pages(const struct target *target)
{
	return target->options.huge_pages == TRISTATE_AUTO && !target->options.check &&
	       getpagesize() == 4 * KiB && !access(HUGE_PAGES_SETTING, R_OK) &&
	       !has_line_with(fopen(HUGE_PAGES_SETTING, "re"), "[never]") &&
	       !has_line_with(process_open(target->thread, "status"), "THP_enabled:\t0");
}

/* Of the whole process, so a runtime's huge pages may hide that the heap has none. */
static bool read_huge_bytes(pid_t thread, u64 *bytes)
{
	FILE *rollup = process_open(thread, "smaps_rollup");
	char line[256];

	*bytes = 0;
	if (!rollup)
		return false;
	while (fgets(line, sizeof(line), rollup))
		add_proc_field(line, "AnonHugePages:", bytes);
	fclose(rollup);
	return true;
}

static bool has_finding(const struct diagnosis *diagnosis, const char *kind)
{
	for (size_t i = 0; i < diagnosis->findings->count; i++)
		if (!strcmp(diagnosis->findings->list[i].kind, kind))
			return true;
	return false;
}

/* Near its limit, the library takes no huge pages whatever the option says. */
static void find_small_pages(const struct diagnosis *diagnosis)
{
	const struct pcmalloc_stats *totals = diagnosis->totals;
	u64 absent = sub_or_zero(totals->nonresident, totals->lazy_reclaimed), huge;

	if (!diagnosis->running || totals->allocated < LARGE_HEAP ||
	    sub_or_zero(totals->allocated, absent) <
		    totals->allocated / 100 * RESIDENT_PERCENT_MIN ||
	    has_finding(diagnosis, "limit") || !could_have_huge_pages(diagnosis->target) ||
	    !read_huge_bytes(diagnosis->target->thread, &huge) ||
	    huge > totals->allocated / 100 * HUGE_PERCENT_MAX)
		return;
	add_finding(
		diagnosis, "small_pages", 0,
		format("The heap's %s are fully resident, and %s on small pages, which costs page faults and TLB misses.",
		       format_size((int64_t)totals->allocated).text, huge ? "mostly" : "all"),
		format("restart it with huge_pages:on. That takes more memory if it later leaves parts of long blocks unwritten."));
}

void diagnose_speed(const struct diagnosis *diagnosis, u64 waits_per_second)
{
	find_fallback(diagnosis);
	find_small_pages(diagnosis);
	find_lock_waits(diagnosis, waits_per_second);
}
