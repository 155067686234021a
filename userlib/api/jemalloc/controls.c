// SPDX-License-Identifier: MIT
#include <errno.h>
#include <sys/types.h>

#include "api/jemalloc/arenas.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "arena/arena.h"
#include "arena/purge.h"
#include "base/os.h"
#include "control/housekeeping.h"
#include "control/mailbox.h"
#include "options/table.h"
#include "profile/dump.h"
#include "stats/self.h"

enum statistic {
	STAT_ALLOCATED,
	STAT_ACTIVE,
	STAT_METADATA,
	STAT_RESIDENT,
	STAT_RETAINED,
	NR_STATS
};

static u64 epoch, statistics[NR_STATS];

/*
 * Redis does this ten times a second, so it does not ask the kernel about each page. As jemalloc's,
 * the resident figure is then a most: pages that were never written count too.
 */
static int advance_epoch(struct control_call *call)
{
	struct snapshot snapshot = { 0 };
	const struct pcmalloc_stats *totals = &snapshot.totals;
	u64 active, resident;

	stats_take(&snapshot, false);
	active = totals->allocated + totals->cached + totals->fragmented;
	resident = active + totals->dirty + totals->lazy + totals->metadata;
	WRITE_ONCE(statistics[STAT_ALLOCATED], totals->allocated);
	WRITE_ONCE(statistics[STAT_ACTIVE], active);
	WRITE_ONCE(statistics[STAT_METADATA], totals->metadata);
	WRITE_ONCE(statistics[STAT_RESIDENT], resident);
	WRITE_ONCE(statistics[STAT_RETAINED], totals->mapped - min_size(totals->mapped, resident));
	call->value = __atomic_add_fetch(&epoch, 1, __ATOMIC_RELEASE);
	return 0;
}

static int read_epoch(struct control_call *call)
{
	call->value = load_acquire(epoch);
	return call->value ? 0 : advance_epoch(call);
}

static int read_statistic(struct control_call *call)
{
	read_epoch(call);
	call->value = READ_ONCE(statistics[call->control->argument]);
	return 0;
}

static int read_constant(struct control_call *call)
{
	call->value = call->control->argument;
	return 0;
}

static int read_version(struct control_call *call)
{
	call->value = (uintptr_t) "5.3.0-0-pcmalloc-" PCMALLOC_VERSION;
	return 0;
}

static int read_page_size(struct control_call *call)
{
	call->value = os_page_size;
	return 0;
}

static bool bin_exists(size_t number)
{
	return number < NR_CLASSES - 1;
}

static int read_bin_size(struct control_call *call)
{
	call->value = class_size(call->number + 1);
	return 0;
}

static const struct option_info *option_of(const struct control_call *call)
{
	const struct option_info *info = option_table;

	while (info->offset != call->control->argument)
		info++;
	return info;
}

static int read_option(struct control_call *call)
{
	const struct option_info *info = option_of(call);

	call->value = option_value(&options, info);
	/* To jemalloc, purge_thread:always is one more way of being true. */
	if (info->type == OPTION_WORD)
		call->value = !!call->value;
	return 0;
}

static int write_switch(struct control_call *call)
{
	option_change(&(struct option_setting){ .info = option_of(call), .value = !!call->value });
	return 0;
}

/* One clock serves all arenas. A time of -1, "never", becomes the longest there is. */
static int write_decay(struct control_call *call)
{
	const struct option_info *info = option_of(call);

	if (numbered_heap(call->number))
		return EPERM;
	if ((ssize_t)call->value < -1)
		return EFAULT;
	option_change(&(struct option_setting){ .info = info,
						.value = min_size(call->value, info->max) });
	return 0;
}

/* The count itself is an older way to say "all". */
static bool means_all(size_t number)
{
	return number == ARENAS_ALL || number == numbered_count();
}

static bool arena_exists(size_t number)
{
	return number < numbered_count() || means_all(number);
}

static int read_arena_count(struct control_call *call)
{
	call->value = numbered_count();
	return 0;
}

static int read_initialized(struct control_call *call)
{
	call->value = !call->number || means_all(call->number) || numbered_heap(call->number);
	return 0;
}

static int create_arena(struct control_call *call)
{
	call->value = numbered_create();
	return call->value ? 0 : EAGAIN;
}

static int purge_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->number);

	if (heap)
		purge_all(heap->arena);
	else if (!call->number || means_all(call->number))
		pcmalloc_trim();
	return 0;
}

static int decay_arenas(struct control_call *call __maybe_unused)
{
	housekeeping_run();
	return 0;
}

static int reset_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->number);

	if (!heap)
		return EFAULT;
	heap_clear(heap);
	return 0;
}

static int destroy_arena(struct control_call *call)
{
	return numbered_destroy(call->number) ? 0 : EFAULT;
}

/* Caches belong to CPUs, so neither a thread nor a "tcache" holds anything. */
static int nothing_to_flush(struct control_call *call __maybe_unused)
{
	return 0;
}

static int dump_profile(struct control_call *call)
{
	return profile_dump((const char *)(uintptr_t)call->value) ? EFAULT : 0;
}

#define VALUE(type, reader) .size = sizeof(type), .read = (reader)
#define CONSTANT(type, value) VALUE(type, read_constant), .argument = (value)
#define STATISTIC(which) VALUE(size_t, read_statistic), .argument = (which)
#define OPTION(type, field) VALUE(type, read_option), .argument = offsetof(struct options, field)
#define PER_ARENA .exists = arena_exists

const struct control controls[] = {
	{ "version", VALUE(char *, read_version) },
	{ "epoch", VALUE(u64, read_epoch), .write = advance_epoch, .reads_after = true },
	{ "background_thread", OPTION(bool, purge_thread), .write = write_switch },

	{ "stats.allocated", STATISTIC(STAT_ALLOCATED) },
	{ "stats.active", STATISTIC(STAT_ACTIVE) },
	{ "stats.metadata", STATISTIC(STAT_METADATA) },
	{ "stats.resident", STATISTIC(STAT_RESIDENT) },
	/* In jemalloc's terms, addresses that have no pages behind them are retained, not mapped. */
	{ "stats.mapped", STATISTIC(STAT_RESIDENT) },
	{ "stats.retained", STATISTIC(STAT_RETAINED) },

	{ "config.stats", CONSTANT(bool, true) },
	{ "config.prof", CONSTANT(bool, true) },
	{ "opt.prof", CONSTANT(bool, true) },
	{ "opt.narenas", CONSTANT(unsigned int, 1) },
	{ "opt.background_thread", OPTION(bool, purge_thread) },
	{ "opt.dirty_decay_ms", OPTION(ssize_t, dirty_decay) },
	{ "opt.muzzy_decay_ms", OPTION(ssize_t, lazy_decay) },
	{ "opt.tcache", OPTION(bool, cache) },

	{ "arenas.narenas", VALUE(unsigned int, read_arena_count) },
	{ "arenas.create", VALUE(unsigned int, create_arena) },
	{ "arenas.page", VALUE(size_t, read_page_size) },
	{ "arenas.quantum", CONSTANT(size_t, 16) },
	{ "arenas.nbins", CONSTANT(unsigned int, NR_CLASSES - 1) },
	{ "arenas.bin.#.size", VALUE(size_t, read_bin_size), .exists = bin_exists },
	{ "arenas.dirty_decay_ms", OPTION(ssize_t, dirty_decay), .write = write_decay },
	{ "arenas.muzzy_decay_ms", OPTION(ssize_t, lazy_decay), .write = write_decay },

	{ "arena.#.initialized", VALUE(bool, read_initialized), PER_ARENA },
	{ "arena.#.purge", .write = purge_arena, PER_ARENA },
	{ "arena.#.decay", .write = decay_arenas, PER_ARENA },
	{ "arena.#.reset", .write = reset_arena, PER_ARENA },
	{ "arena.#.destroy", .write = destroy_arena, PER_ARENA },
	{ "arena.#.dirty_decay_ms", OPTION(ssize_t, dirty_decay), .write = write_decay, PER_ARENA },
	{ "arena.#.muzzy_decay_ms", OPTION(ssize_t, lazy_decay), .write = write_decay, PER_ARENA },

	{ "thread.tcache.flush", .write = nothing_to_flush },
	{ "thread.idle", .write = nothing_to_flush },
	{ "tcache.create", CONSTANT(unsigned int, 0) },
	{ "tcache.flush", sizeof(unsigned int), .write = nothing_to_flush },
	{ "tcache.destroy", sizeof(unsigned int), .write = nothing_to_flush },

	{ "prof.active", OPTION(bool, profile), .write = write_switch },
	{ "prof.dump", sizeof(char *), .write = dump_profile, .value_optional = true },
};

const size_t control_count = ARRAY_SIZE(controls);
