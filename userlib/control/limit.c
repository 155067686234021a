// SPDX-License-Identifier: MIT
/*
 *	0                                                                  limit
 *	|      outside       |     heap in use     |  kept  |       room       |
 *	                     |<------------------ the heap's share ----------->|
 *
 * "Outside" is all else that the kernel cannot reclaim in the cgroup. It is the difference between
 * the kernel's figure and the heap's size at the last reading, so between readings the heap's own
 * counters tell how much room is left. It is negative where blocks have yet to be written. A limit
 * from the option, or from a cgroup that is not followed, has nothing outside.
 *
 * Pressure goes by the heap's share and not by the limit. A runtime that fills nine tenths of its
 * cgroup would otherwise keep a small heap purging for ever, and gain nothing by it.
 */
#include "arena/purge.h"
#include "base/filter.h"
#include "base/os.h"
#include "base/syscall.h"
#include "control/cgroup_watch.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "profile/dump.h"
#include "stats/anchor.h"
#include "stats/usage.h"

#define CHECK_PERIOD_MS 500
/* Pressure starts when the room is under 1/NEAR_PART of the share, and ends above 1/CLEAR_PART. */
#define NEAR_PART 8
#define CLEAR_PART 6
/* Under pressure, an allocating thread purges once free memory exceeds this part of the share. */
#define FREE_PART 64
#define FREE_MIN MiB
/* Kept pages may fill this part of the room at the recent peak. The rest is for what grows unseen. */
#define ROOM_PART 2
/* A peak is recent for one or two of these, which outlasts the pages that it left behind. */
#define PEAK_PERIOD_MS 10000
/* How often allocation checks the heap's size, on average, for each share's worth of bytes. */
#define CHECKS_PER_SHARE 128
/* What a small allocation that reaches the slow path may take, by refilling a cache. */
#define REFILL_BYTES (32 * KiB)
/* With what it has discarded to make room for its block, an allocation purges 64 MiB, in some 20 ms. */
#define PURGE_IN_CALL_BYTES (56 * MiB)

/* In bytes. */
struct holdings {
	size_t in_use, dirty, lazy;
};

/* A limit as it stands now, in bytes. All is zero if there is none. */
struct standing {
	struct cgroup_limit limit;
	size_t share;
	size_t needed; /* what is used, less the kept pages */
};

size_t limit_share;

/* Any thread may write here. A mix of two readings does no harm, and lasts until the next. */
static struct known_limit {
	size_t bytes;
	ptrdiff_t outside;
	size_t peak, earlier_peak; /* of what was needed, in this period and the one before */
} known[NR_CGROUP_LIMITS];

static struct holdings arena_holdings(void)
{
	struct usage sum = { 0 };
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		const struct source *source = READ_ONCE(arena->pages.source);

		if (source && !source->reclaimable)
			usage_add_pages(&sum, arena);
	}
	return (struct holdings){ sum.active + sum.huge, sum.dirty, sum.lazy };
}

static bool counts_whole_cgroup(void)
{
	return option(limit) == LIMIT_AUTO && cgroup_watch_is_on();
}

static size_t not_negative(ptrdiff_t bytes)
{
	return bytes < 0 ? 0 : bytes;
}

static struct standing standing_of(size_t kind, struct holdings held)
{
	u64 setting = option(limit);
	bool whole = counts_whole_cgroup();
	ptrdiff_t outside = whole ? READ_ONCE(known[kind].outside) : 0;
	size_t bytes = setting == LIMIT_AUTO ? READ_ONCE(known[kind].bytes) : setting;
	/* The kernel's figure leaves lazy pages out. */
	size_t kept = held.dirty + (whole ? 0 : held.lazy);

	if (!bytes || setting == LIMIT_OFF)
		return (struct standing){ 0 };
	return (struct standing){
		.limit = { bytes, not_negative(outside + (ptrdiff_t)(held.in_use + kept)) },
		.share = not_negative((ptrdiff_t)(bytes - not_negative(outside))),
		.needed = not_negative(outside + (ptrdiff_t)held.in_use),
	};
}

static bool room_below(struct holdings held, unsigned int part)
{
	for (size_t kind = 0; kind < NR_CGROUP_LIMITS; kind++) {
		struct standing now = standing_of(kind, held);

		if (cgroup_room(now.limit) <= now.share / part)
			return true;
	}
	return false;
}

/* Returns whether a peak has risen. */
static bool note_peaks(struct holdings held)
{
	bool risen = false;

	for (size_t kind = 0; counts_whole_cgroup() && kind < NR_CGROUP_LIMITS; kind++) {
		size_t needed = standing_of(kind, held).needed;

		if (needed > READ_ONCE(known[kind].peak)) {
			WRITE_ONCE(known[kind].peak, needed);
			risen = true;
		}
	}
	return risen;
}

static size_t room_at_peak(size_t kind)
{
	const struct known_limit *limit = &known[kind];
	size_t peak = max_size(READ_ONCE(limit->peak), READ_ONCE(limit->earlier_peak));

	return cgroup_room((struct cgroup_limit){ READ_ONCE(limit->bytes), peak });
}

/* Tells the allocation path, the policy on kept pages and the statistics. To them, 0 is no limit. */
static void publish(struct holdings held)
{
	struct cgroup_limit nearest = { 0 };
	size_t share = SIZE_MAX, for_keeping = SIZE_MAX;

	for (size_t kind = 0; kind < NR_CGROUP_LIMITS; kind++) {
		struct standing now = standing_of(kind, held);

		if (!now.limit.bytes)
			continue;
		nearest = cgroup_nearer(nearest, now.limit);
		share = min_size(share, now.share);
		if (counts_whole_cgroup())
			for_keeping =
				min_size(for_keeping, room_at_peak(kind) / ROOM_PART * LIMIT_SHARE);
	}
	WRITE_ONCE(limit_share, nearest.bytes ? max_size(share, MiB) : 0);
	demand_set_limit(nearest.bytes ? max_size(min_size(share, for_keeping), MiB) : 0);
	anchor_show_limit(nearest.bytes, counts_whole_cgroup() ? nearest.used : 0);
}

void limit_configure(void)
{
	struct holdings held = arena_holdings();

	note_peaks(held);
	publish(held);
	if (READ_ONCE(demand_settings.pressure) && !room_below(held, CLEAR_PART))
		demand_set_pressure(false);
}

static void take_reading(const struct cgroup_memory *memory)
{
	struct holdings held = arena_holdings();

	for (size_t kind = 0; kind < NR_CGROUP_LIMITS; kind++) {
		struct cgroup_limit limit = memory->limits[kind];

		WRITE_ONCE(known[kind].bytes, limit.bytes);
		WRITE_ONCE(known[kind].outside,
			   limit.used ? (ptrdiff_t)(limit.used - held.in_use - held.dirty) : 0);
	}
	anchor_show_cgroup_read();
}

static void read_again(void)
{
	struct cgroup_memory memory;

	if (counts_whole_cgroup() && cgroup_watch_read(&memory))
		take_reading(&memory);
}

/* A child that has lost sight of /proc or /sys still has its parent's limit. */
void limit_read_cgroup(enum cgroup_state state)
{
	struct cgroup_memory memory;

	if (state == CGROUP_FOLLOWED && option(limit) != LIMIT_AUTO)
		state = CGROUP_NOT_ASKED;
	if (cgroup_watch_start(state, &memory))
		take_reading(&memory);
	limit_configure();
}

/* An allocation leaves more than PURGE_IN_CALL_BYTES to housekeeping, which purges in steps. */
static void relieve_pressure(bool in_helper)
{
	demand_set_pressure(true);
	if (in_helper || housekeeping_trimmable_bytes() <= PURGE_IN_CALL_BYTES)
		housekeeping_trim_in_call();
	/* The author of a filter may have counted on a profile that writes no files. */
	if (filter_spares(SYS_openat) && filter_spares(SYS_renameat) && filter_spares(SYS_lseek) &&
	    filter_spares(SYS_unlinkat) && filter_spares(SYS_process_vm_readv))
		profile_dump_near_limit();
}

void limit_tick(u64 now_ms, bool in_helper)
{
	static u64 checked_ms, peak_since_ms;

	if (now_ms - checked_ms < CHECK_PERIOD_MS)
		return;
	checked_ms = now_ms;
	if (now_ms - peak_since_ms >= PEAK_PERIOD_MS) {
		peak_since_ms = now_ms;
		for (size_t kind = 0; kind < NR_CGROUP_LIMITS; kind++)
			WRITE_ONCE(known[kind].earlier_peak,
				   __atomic_exchange_n(&known[kind].peak, 0, __ATOMIC_RELAXED));
	}
	/* A thread of the program may have to stay out of the kernel, so it looks for no new limit. */
	if (in_helper || READ_ONCE(limit_share))
		read_again();
	limit_configure();
	if (READ_ONCE(demand_settings.pressure) || room_below(arena_holdings(), NEAR_PART))
		relieve_pressure(in_helper);
}

static bool must_purge(struct holdings held)
{
	size_t tolerated = max_size(READ_ONCE(limit_share) / FREE_PART, FREE_MIN);

	return room_below(held, NEAR_PART) &&
	       (!READ_ONCE(demand_settings.pressure) ||
		held.dirty + held.lazy + housekeeping_cache_bytes() > tolerated);
}

static __noinline void check_growth(void)
{
	struct holdings held = arena_holdings();

	/* The new block counts toward the peak, although the kernel has yet to see it written. */
	if (note_peaks(held))
		publish(held);
	if (!must_purge(held))
		return;
	if (!READ_ONCE(demand_settings.pressure)) {
		read_again();
		if (!must_purge(arena_holdings()))
			return;
	}
	relieve_pressure(false);
	profile_dump_if_due();
	if (!must_purge(arena_holdings()))
		return;
	/* Beside a helper, housekeeping would purge without a bound. */
	if (helper_running())
		helper_wake();
	else
		housekeeping_run();
}

/*
 * Checks at random, in proportion to the bytes taken. A shared count would be contended, and
 * with a count in each thread, a thousand threads could all stay just short of theirs.
 */
void limit_check_growth(const void *block, size_t size)
{
	static __tls u32 calls;
	u64 random = ((uintptr_t)block + calls++) * 0x9e3779b97f4a7c15;
	size_t step = READ_ONCE(limit_share) / CHECKS_PER_SHARE;

	if ((unsigned __int128)random * step >> 64 < max_size(size, REFILL_BYTES) && !os_in_hook &&
	    !process_is_vfork_child())
		check_growth();
}
