// SPDX-License-Identifier: MIT
/*
 * The findings that cost memory. Each is measured against all that the process takes: its RSS, or
 * for a core the heap's figures and an estimate of the rest. docs/operating.md lists the thresholds.
 */
#include <unistd.h>

#include "bypass.h"
#include "options/parser.h"
#include "outside.h"
#include "rules.h"
#include "sizes.h"

/* Less waste than either of these is the normal cost of being fast. */
#define WASTE_MIN (8 * MiB)
#define WASTE_PERCENT 10
/* Memory that is in use is news only in bulk: a small process is mostly its libraries' code. */
#define BULK_MIN (32 * MiB)
#define HELD_PERCENT 60
#define NOT_MALLOC_PERCENT (100 - HELD_PERCENT)
/* The cap that is advised for free pages is this share of what is in use, which is no waste. */
#define ADVISED_FREE_PERCENT (WASTE_PERCENT / 2)
/* A finding names up to so many sizes or kinds of mapping, if each has this share of its bytes. */
#define NAMED_MAX 3
#define NAMED_PERCENT 10

/* The heap's figures, less what is not in RAM. */
struct memory {
	const struct diagnosis *diagnosis;
	u64 whole, heap;
	u64 allocated, cached, fragmented, free_pages;
	struct sizes sizes;
};

static unsigned int percent(u64 part, u64 whole)
{
	return part >= whole ? 100 : (unsigned int)(100 * (double)part / (double)whole);
}

static struct size_text size_of(u64 bytes)
{
	return format_size((long)min_size(bytes, INT64_MAX));
}

static bool is_waste(const struct memory *memory, u64 bytes)
{
	return bytes >= WASTE_MIN && percent(bytes, memory->whole) >= WASTE_PERCENT;
}

/* Adds to a sentence, and frees both its parts. */
static char *extend(char *text, char *more)
{
	char *joined = format("%s%s", text, more);

	free(text);
	free(more);
	return joined;
}

/* "WHAT: 61% of the RSS" */
static char *share_of_whole(const struct memory *memory, const char *what, u64 bytes)
{
	return format("%s: %u%% of %s", what, percent(bytes, memory->whole),
		      memory->diagnosis->running ? "the RSS" : "the process's memory");
}

/* Exact for a size class, since the reader will look for it in the program. */
static char *block_size(const struct size_row *row)
{
	if (row->is_bound)
		return format("up to %s", size_of(row->size).text);
	return format("%lu bytes", row->size);
}

/* Names the sizes that have most of @column, and leaves them first among the rows. */
static char *name_sizes(struct memory *memory, char *text, enum size_column column)
{
	struct sizes *sizes = &memory->sizes;

	sizes_rank(sizes, column);
	for (size_t i = 0; i < min_size(sizes->count, NAMED_MAX); i++) {
		const struct size_row *row = &sizes->rows[i];

		if (i && percent(row->bytes[column], sizes->bytes[column]) < NAMED_PERCENT)
			break;
		text = extend(text, format("%s", i ? ", of " : ". Most is in blocks of "));
		text = extend(text, block_size(row));
		if (column == SIZE_FRAGMENTED)
			text = extend(text, format(" (%s free, %s in use)",
						   size_of(row->bytes[column]).text,
						   size_of(row->bytes[SIZE_ALLOCATED]).text));
		else if (column == SIZE_ROUNDING)
			text = extend(text, format(" (about %lu asked for)", row->asked));
		else
			text = extend(text, format(" (%u%%)", percent(row->bytes[column],
								      sizes->bytes[column])));
	}
	return extend(text, format("."));
}

/* Returns the bytes that it has reported. */
static u64 find_rounding(struct memory *memory)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	u64 bytes = memory->sizes.bytes[SIZE_ROUNDING];
	const struct size_row *worst;
	char *cause, *advice;

	if (memory->allocated < diagnosis->totals->allocated)
		bytes = bytes / 100 * percent(memory->allocated, diagnosis->totals->allocated);
	if (!is_waste(memory, bytes))
		return 0;
	cause = name_sizes(
		memory,
		share_of_whole(memory, "Requests are rounded up to the next size class", bytes),
		SIZE_ROUNDING);
	worst = memory->sizes.rows;
	if (worst->asked <= worst->next_smaller)
		advice = format("ask for less alignment: that is what makes %lu bytes take %lu.",
				worst->asked, worst->size);
	else if (worst->next_smaller)
		advice = format("ask for at most %lu bytes, or make use of all %lu.",
				worst->next_smaller, worst->size);
	else
		advice = format("keep such small items in arrays, or make use of all %lu bytes.",
				worst->size);
	add_finding(diagnosis, "rounding", bytes, cause,
		    extend(advice,
			   format(" 'pcmalloc profile %s' shows the callers.", diagnosis->pid)));
	return bytes;
}

static void find_held(struct memory *memory, u64 rounding)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	u64 bytes = sub_or_zero(memory->allocated, rounding);

	if (bytes < BULK_MIN || percent(bytes, memory->whole) < HELD_PERCENT)
		return;
	add_finding(
		diagnosis, "held", bytes,
		name_sizes(memory,
			   share_of_whole(memory,
					  "The program holds it, in blocks that it has not freed",
					  bytes),
			   SIZE_ALLOCATED),
		format("if that is more than it should need, 'pcmalloc profile %s' shows which code allocates, and 'pcmalloc profile %s --growth' which leaks.",
		       diagnosis->pid, diagnosis->pid));
}

static void find_fragmentation(struct memory *memory)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	u64 bytes = min_size(memory->fragmented, memory->sizes.bytes[SIZE_FRAGMENTED]);

	if (!is_waste(memory, bytes))
		return;
	add_finding(
		diagnosis, "fragmentation", bytes,
		name_sizes(
			memory,
			share_of_whole(
				memory,
				"Fragmentation, where live blocks pin the free ones on their pages",
				bytes),
			SIZE_FRAGMENTED),
		format("'pcmalloc trim %s' returns the pages that are wholly free. For the rest, have the program copy the survivors to new blocks, or keep lasting blocks in a heap of their own; 'pcmalloc profile %s' shows who allocates them.",
		       diagnosis->pid, diagnosis->pid));
}

/* Releases up to 1.2.0 have no cap. There, free pages are few only if they decay at once. */
static char *settings_for_fewer_pages(const struct memory *memory)
{
	const struct option_info *cap = option_find(span_of("dirty_max"));
	u64 in_use = sub_or_zero(memory->whole, memory->free_pages);

	if (memory->diagnosis->target->settings[cap - option_table] == SETTING_UNKNOWN)
		return format("dirty_decay:0,lazy_decay:0");
	return format("dirty_max:%luM",
		      max_size(in_use / 100 * ADVISED_FREE_PERCENT, WASTE_MIN / 2) / MiB);
}

static void find_free_pages(const struct memory *memory)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	const struct options *chosen = &diagnosis->target->options;
	u64 bytes = memory->free_pages, helper = diagnosis->totals->helper;
	char *fewer;

	if (!is_waste(memory, bytes) || !snapshot_knows(&diagnosis->reading->snapshot, helper))
		return;
	fewer = settings_for_fewer_pages(memory);
	if (helper == PCMALLOC_HELPER_RUNNING)
		add_finding(
			diagnosis, "free_pages", bytes,
			extend(share_of_whole(memory, "Free pages are kept for reuse", bytes),
			       format(". They go back once they have been unused for %g s.",
				      (double)(chosen->dirty_decay + chosen->lazy_decay) / 1000)),
			format("'pcmalloc set %s %s' keeps few from now on, which costs page faults. 'pcmalloc trim %s' returns them once.",
			       diagnosis->pid, fewer, diagnosis->pid));
	else
		add_finding(
			diagnosis, "no_helper", bytes,
			extend(share_of_whole(memory, "Free pages wait for a helper thread", bytes),
			       format(". Without one, they go back only while the program allocates.")),
			format("%s with purge_thread:always. Or 'pcmalloc set %s %s' keeps few from its next allocation on, which costs page faults.",
			       helper == PCMALLOC_HELPER_REFUSED ?
				       "raise its limit on tasks, and restart it" :
				       "restart it",
			       diagnosis->pid, fewer));
	free(fewer);
}

static void find_cached(const struct memory *memory)
{
	const struct diagnosis *diagnosis = memory->diagnosis;

	if (!is_waste(memory, memory->cached))
		return;
	add_finding(
		diagnosis, "cached", memory->cached,
		extend(share_of_whole(memory, "Free blocks wait in the per-CPU caches",
				      memory->cached),
		       format(". The caches grow while the program frees and allocates in bulk.")),
		format("'pcmalloc set %s cache_budget:1M', which costs some speed.",
		       diagnosis->pid));
}

static void find_padding(const struct memory *memory)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	u64 bytes = diagnosis->totals->padding;
	bool locked = diagnosis->reading->footprint.locked >= bytes;

	if (!is_waste(memory, bytes))
		return;
	add_finding(
		diagnosis, "padding", bytes,
		extend(share_of_whole(memory, "Unused pages of the heap are in RAM", bytes),
		       format(". They are %s.", locked ? "locked, so they cannot be given back" :
							 "parts of huge pages")),
		format("%s",
		       locked ? "run it without mlockall." : "restart it with huge_pages:off."));
}

static char *describe_part(const struct outside_part *part)
{
	char *text = format("%s in %zu %s%s (", size_of(part->bytes).text, part->mappings,
			    outside_noun(part->kind), part->mappings == 1 ? "" : "s");

	if (part->mappings > 1)
		text = extend(text,
			      format("the largest, of %s, is ", size_of(part->largest_bytes).text));
	return extend(text, format("%s%sat %#lx)", part->largest_name,
				   *part->largest_name ? " " : "", part->largest_start));
}

static struct bypass find_bypass(const struct diagnosis *diagnosis)
{
	const struct target *target = diagnosis->target;
	FILE *maps = target->operations->open_maps(target);
	struct bypass bypass = { 0 };

	if (maps) {
		bypass = bypass_find(maps, diagnosis->running ? target->thread : 0);
		fclose(maps);
	}
	return bypass;
}

static char *remedy_for_anonymous(const struct bypass *bypass)
{
	char *remedy = bypass->built_in ?
			       format("use that allocator's own settings, or a build without it") :
			       NULL;

	for (enum runtime runtime = 0; runtime < RUNTIMES; runtime++)
		if (bypass->runtimes[runtime])
			remedy = extend(remedy ? extend(remedy, format("; or ")) : format("%s", ""),
					format("%s", runtime_remedy(runtime)));
	return remedy ?: format("lower the program's setting for what it maps by itself");
}

static bool is_mostly_anonymous(const struct memory *memory, const struct outside *outside)
{
	return outside->bytes >= BULK_MIN &&
	       percent(outside->bytes, memory->whole) >= NOT_MALLOC_PERCENT &&
	       outside->parts->kind == OUTSIDE_ANONYMOUS;
}

/* A program may also just not have allocated yet. Returns whether it has reported. */
static bool find_bypassed(const struct memory *memory, const struct outside *outside)
{
	const struct diagnosis *diagnosis = memory->diagnosis;
	struct bypass bypass;
	const char *reason;

	if (!snapshot_heap_is_unused(&diagnosis->reading->snapshot))
		return false;
	bypass = find_bypass(diagnosis);
	reason = bypass.built_in ?: bypass.library;
	if (!reason && !is_mostly_anonymous(memory, outside))
		return false;
	add_finding(
		diagnosis, "bypassed",
		diagnosis->running ? diagnosis->reading->footprint.anonymous : outside->bytes,
		format("malloc is bypassed: %s. pcmalloc has served no call, so none of its options or profiles applies.",
		       reason ?: "the program maps all its memory by itself"),
		!bypass.built_in && bypass.library ?
			format("put pcmalloc first in LD_PRELOAD, as 'pcmalloc run' does.") :
			extend(remedy_for_anonymous(&bypass), format(".")));
	return true;
}

static void find_not_malloc(const struct memory *memory, const struct outside *outside)
{
	static const char *const remedies[OUTSIDE_KINDS] = {
		[OUTSIDE_STACKS] = "run fewer threads, or keep less on their stacks",
		[OUTSIDE_SHARED] =
			"lower the program's setting for its shared buffers, which count in the RSS of each process that uses them",
		[OUTSIDE_FILES] =
			"map less, or leave it: the kernel drops unchanged pages of files when it needs memory",
	};
	const struct diagnosis *diagnosis = memory->diagnosis;
	struct bypass bypass = { 0 };
	char *cause, *advice;

	if (outside->bytes < BULK_MIN ||
	    percent(outside->bytes, memory->whole) < NOT_MALLOC_PERCENT)
		return;
	cause = share_of_whole(memory, "Not from malloc, so no option of pcmalloc changes it",
			       outside->bytes);
	for (size_t i = 0; i < NAMED_MAX; i++)
		if (percent(outside->parts[i].bytes, outside->bytes) >= NAMED_PERCENT)
			cause = extend(extend(cause, format("%s", i ? "; " : ". It is ")),
				       describe_part(&outside->parts[i]));
	if (outside->parts->kind == OUTSIDE_ANONYMOUS) {
		bypass = find_bypass(diagnosis);
		advice = remedy_for_anonymous(&bypass);
	} else {
		advice = format("%s", remedies[outside->parts->kind]);
	}
	if (bypass.built_in)
		cause = extend(cause, format(". There malloc is bypassed: %s", bypass.built_in));
	if (diagnosis->running)
		advice =
			extend(advice, format(". 'pmap -x %s' lists the mappings", diagnosis->pid));
	add_finding(diagnosis, "not_malloc", outside->bytes, extend(cause, format(".")),
		    extend(advice, format(".")));
}

/*
 * The kernel tells only how much of the heap is not in RAM, not which part. That is most likely
 * the untouched inside of blocks longer than a page, whether they are live or were freed.
 */
static void discount_nonresident(struct memory *memory)
{
	const struct pcmalloc_stats *totals = memory->diagnosis->totals;
	u64 absent = sub_or_zero(totals->nonresident, totals->lazy_reclaimed), in_long_blocks = 0,
	    before;

	for (size_t i = 0; i < memory->sizes.count; i++)
		if (memory->sizes.rows[i].size > (u64)getpagesize())
			in_long_blocks += memory->sizes.rows[i].bytes[SIZE_ALLOCATED];
	before = in_long_blocks;
	absent = deduct(&in_long_blocks, absent);
	memory->allocated = sub_or_zero(memory->allocated, before - in_long_blocks);
	absent = deduct(&memory->free_pages, absent);
	absent = deduct(&memory->cached, absent);
	deduct(&memory->allocated, deduct(&memory->fragmented, absent));
}

void diagnose_memory(const struct diagnosis *diagnosis)
{
	const struct pcmalloc_stats *totals = diagnosis->totals;
	const struct reading *reading = diagnosis->reading;
	struct outside outside = { 0 };
	struct memory memory = {
		.diagnosis = diagnosis,
		.allocated = totals->allocated,
		.cached = totals->cached,
		.fragmented = totals->fragmented,
		.free_pages =
			totals->dirty + (diagnosis->running ? totals->lazy_held : totals->lazy),
		.sizes = sizes_read(reading),
	};

	discount_nonresident(&memory);
	/* Reading the mappings takes time, so it waits until the kernel's totals call for it. */
	if (snapshot_knows(&reading->snapshot, mapped) &&
	    (!diagnosis->running || footprint_not_heap(&reading->footprint) >= BULK_MIN)) {
		struct outside_mappings mappings =
			outside_list(diagnosis->target, &reading->ranges);

		outside = outside_sum(&mappings);
		outside_list_free(&mappings);
	}
	if (diagnosis->running) {
		memory.heap = totals->resident;
		memory.whole = max_size(reading->footprint.rss, memory.heap);
	} else {
		memory.heap = memory.allocated + memory.cached + memory.fragmented +
			      memory.free_pages + totals->metadata;
		memory.whole = memory.heap + outside.bytes;
	}
	diagnose_limit(diagnosis, memory.heap, sub_or_zero(memory.whole, reading->footprint.files));
	if (!find_bypassed(&memory, &outside))
		find_not_malloc(&memory, &outside);
	find_held(&memory, find_rounding(&memory));
	find_fragmentation(&memory);
	find_free_pages(&memory);
	find_cached(&memory);
	find_padding(&memory);
	free(memory.sizes.rows);
}
