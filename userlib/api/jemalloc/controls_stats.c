// SPDX-License-Identifier: MIT
/*
 * The statistics, which stand still from one write of "epoch" to the next. Redis writes it ten
 * times a second, so the kernel is not asked about pages. As jemalloc's, the resident figure is
 * then an upper bound: pages that were never written count too.
 */
#include "api/jemalloc/arenas.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "base/meta.h"
#include "base/os.h"
#include "cache/cache.h"
#include "stats/self.h"
#include "stats/usage.h"

/* In bytes. */
enum amount {
	SMALL,
	LARGE,
	CACHED,
	ACTIVE,
	DIRTY,
	LAZY,
	RESIDENT,
	/* These are only in the record of all arenas. */
	ALLOCATED,
	METADATA,
	RESIDENT_WITH_METADATA,
	RETAINED,
	NR_AMOUNTS
};

struct arena_record {
	size_t amounts[NR_AMOUNTS];
	size_t blocks[NR_CLASSES], runs[NR_CLASSES];
};

/* What a set of arenas and caches hold. */
struct tally {
	struct usage usage;
	size_t blocks[NR_CLASSES], pages[NR_CLASSES];
	size_t cached_small, cached_large;
};

static u64 epoch;
static struct arena_record of_all, of_automatic;
/* Made at the first epoch that finds the number in use, and kept. */
static struct arena_record *of_created[ARENAS_ALL] __sparse;

static void tally_arena(struct tally *tally, const struct arena *arena)
{
	usage_add_pages(&tally->usage, arena);
	for_each_class(class) {
		const struct bin *bin = &arena->bins[class];
		size_t discarded = READ_ONCE(bin->discarded_pages);

		tally->usage.active = sub_or_zero(tally->usage.active, discarded * PAGE_BYTES);
		tally->blocks[class] += READ_ONCE(bin->blocks_out);
		tally->pages[class] += sub_or_zero(
			(size_t)READ_ONCE(bin->runs) * size_classes[class].pages, discarded);
	}
}

static void tally_arenas(struct tally *tally, bool automatic)
{
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		if (arena->serves_cpus == automatic)
			tally_arena(tally, arena);
}

static void tally_cache(struct tally *tally, const struct cache *cache)
{
	for_each_stack(class) {
		size_t blocks = stack_depth(&cache->stacks[class]);

		if (class_is_medium(class)) {
			tally->cached_large += blocks * class_size(class);
		} else {
			tally->cached_small += blocks * class_size(class);
			tally->blocks[class] = sub_or_zero(tally->blocks[class], blocks);
		}
	}
}

static size_t divide_up(size_t amount, size_t unit)
{
	return (amount + unit - 1) / unit;
}

/*
 * Clients subtract these figures from each other, and counters move while they are read: so runs
 * are never too few for their blocks, nor pages for their bytes. Runs that have given some of their
 * pages back count by what they kept.
 */
static void publish(struct arena_record *record, const struct tally *tally)
{
	const struct usage *usage = &tally->usage;
	size_t large = sub_or_zero(usage->large, tally->cached_large) + usage->huge, small = 0,
	       active;

	for (unsigned int class = SMALLEST_CLASS; class < NR_CLASSES; class ++) {
		const struct size_class *shape = &size_classes[class];
		size_t blocks = tally->blocks[class];

		WRITE_ONCE(record->blocks[class], blocks);
		WRITE_ONCE(record->runs[class],
			   max_size(divide_up(tally->pages[class], shape->pages),
				    divide_up(blocks, shape->blocks)));
		small += blocks * shape->size;
	}
	active = round_up(max_size(usage->active + usage->huge, small + large), os_page_size);
	WRITE_ONCE(record->amounts[SMALL], small);
	WRITE_ONCE(record->amounts[LARGE], large);
	WRITE_ONCE(record->amounts[CACHED], tally->cached_small + tally->cached_large);
	WRITE_ONCE(record->amounts[ACTIVE], active);
	WRITE_ONCE(record->amounts[DIRTY], usage->dirty);
	WRITE_ONCE(record->amounts[LAZY], usage->lazy);
	WRITE_ONCE(record->amounts[RESIDENT], active + usage->dirty + usage->lazy);
}

static void publish_created(size_t number)
{
	struct pcmalloc_heap *heap = numbered_heap(number);
	struct arena_record *record;
	struct tally tally = { 0 };

	record = heap && !load_acquire(of_created[number]) ? meta_alloc(sizeof(*record)) : NULL;
	if (record && !replace_if(of_created[number], NULL, record))
		meta_free(record, sizeof(*record));
	if (heap)
		tally_arena(&tally, heap->arena);
	record = load_acquire(of_created[number]);
	if (record)
		publish(record, &tally);
}

static void publish_totals(void)
{
	struct snapshot snapshot = { 0 };
	size_t *all = of_all.amounts, resident;

	stats_take(&snapshot, false);
	resident = READ_ONCE(all[RESIDENT]) + snapshot.totals.metadata;
	WRITE_ONCE(all[ALLOCATED], READ_ONCE(all[SMALL]) + READ_ONCE(all[LARGE]));
	WRITE_ONCE(all[METADATA], snapshot.totals.metadata);
	WRITE_ONCE(all[RESIDENT_WITH_METADATA], resident);
	WRITE_ONCE(all[RETAINED], sub_or_zero(snapshot.totals.mapped, resident));
}

static void advance_epoch(struct control_call *call)
{
	struct tally tally = { 0 };

	for (size_t number = 1; number < numbered_count(); number++)
		publish_created(number);
	tally_arenas(&tally, true);
	for_each_cache(cache)
		tally_cache(&tally, cache);
	publish(&of_automatic, &tally);
	tally_arenas(&tally, false);
	publish(&of_all, &tally);
	publish_totals();
	call->value = __atomic_add_fetch(&epoch, 1, __ATOMIC_RELEASE);
}

static u64 read_epoch(struct control_call *call)
{
	if (!load_acquire(epoch))
		advance_epoch(call);
	return load_acquire(epoch);
}

static u64 read_total(struct control_call *call)
{
	read_epoch(call);
	return READ_ONCE(of_all.amounts[call->control->argument]);
}

static bool arena_exists(const size_t *numbers)
{
	return numbered_in_use(numbers[0]);
}

static bool bin_exists(const size_t *numbers)
{
	return arena_exists(numbers) && numbers[1] < NR_BINS;
}

/* An arena that is newer than the epoch was empty then. */
static const struct arena_record *record_of(struct control_call *call)
{
	static struct arena_record empty;
	size_t number = call->numbers[0];

	read_epoch(call);
	if (numbered_means_all(number))
		return &of_all;
	return number ? load_acquire(of_created[number]) ?: &empty : &of_automatic;
}

static u64 read_bytes(struct control_call *call)
{
	return READ_ONCE(record_of(call)->amounts[call->control->argument]);
}

static u64 read_pages(struct control_call *call)
{
	return read_bytes(call) / os_page_size;
}

static u64 read_blocks(struct control_call *call)
{
	return READ_ONCE(record_of(call)->blocks[SMALLEST_CLASS + call->numbers[1]]);
}

static u64 read_runs(struct control_call *call)
{
	return READ_ONCE(record_of(call)->runs[SMALLEST_CLASS + call->numbers[1]]);
}

#define TOTAL(which) VALUE(size_t, read_total), .argument = (which)
#define IN_BYTES(which) VALUE(size_t, read_bytes), .argument = (which), .exists = arena_exists
#define IN_PAGES(which) VALUE(size_t, read_pages), .argument = (which), .exists = arena_exists

/* In jemalloc's terms, addresses that have no pages behind them are retained, not mapped. */
const struct control statistic_controls[] = {
	{ "epoch", VALUE(u64, read_epoch), .write = advance_epoch, .reads_after = true },

	{ "stats.allocated", TOTAL(ALLOCATED) },
	{ "stats.active", TOTAL(ACTIVE) },
	{ "stats.metadata", TOTAL(METADATA) },
	{ "stats.resident", TOTAL(RESIDENT_WITH_METADATA) },
	{ "stats.mapped", TOTAL(RESIDENT_WITH_METADATA) },
	{ "stats.retained", TOTAL(RETAINED) },

	{ "stats.arenas.#.pactive", IN_PAGES(ACTIVE) },
	{ "stats.arenas.#.pdirty", IN_PAGES(DIRTY) },
	{ "stats.arenas.#.pmuzzy", IN_PAGES(LAZY) },
	{ "stats.arenas.#.resident", IN_BYTES(RESIDENT) },
	{ "stats.arenas.#.mapped", IN_BYTES(RESIDENT) },
	{ "stats.arenas.#.tcache_bytes", IN_BYTES(CACHED) },
	{ "stats.arenas.#.small.allocated", IN_BYTES(SMALL) },
	{ "stats.arenas.#.large.allocated", IN_BYTES(LARGE) },
	{ "stats.arenas.#.bins.#.curregs", VALUE(size_t, read_blocks), .exists = bin_exists },
	{ "stats.arenas.#.bins.#.curslabs", VALUE(size_t, read_runs), .exists = bin_exists },
	{ 0 },
};
