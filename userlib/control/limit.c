// SPDX-License-Identifier: MIT
/*
 * Usage is measured twice a second, and estimated in between from how the arenas have grown. The
 * estimate takes every new page as written, so it only prompts a measurement: pressure starts on
 * what the kernel reports. Only the helper thread reads files, in its own descriptor table.
 */

#include "arena/purge.h"
#include "arena/usage.h"
#include "base/os.h"
#include "control/cgroup.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/wait.h"
#include "stats/anchor.h"

#define MEASURE_PERIOD_MS 500
/* Pressure starts when less than this share of the limit is left, and ends above the second. */
#define NEAR_SHARE 8
#define CLEAR_SHARE 6
/* Under pressure, so much free memory means that purging has fallen behind. */
#define BACKLOG_SHARE 64
#define BACKLOG_MIN MiB
/* A heap with less than this in RAM, or than a backlog, has nothing to give that would help. */
#define WORTH_PURGING_BYTES (4 * MiB)
/* On average, while a whole limit's worth is allocated. */
#define CHECKS_PER_LIMIT 128
/* What a small allocation that reaches the slow path may take, by refilling a cache. */
#define REFILL_BYTES (32 * KiB)
/* The most that one allocation waits for the helper, and purges itself: about as long. */
#define THROTTLE_MS 20
#define PURGE_IN_CALL_BYTES (64 * MiB)

struct holdings {
	ptrdiff_t all, free, lazy; /* bytes */
};

size_t limit_bytes;

/* At the last measurement: the arenas' pages that were not in RAM, and what else the cgroup used. */
static ptrdiff_t absent_bytes, other_bytes;
static u64 last_measured_ms;
static bool measured_by_helper;

/* Allocating threads ask the helper to measure and purge, and wait for the count to move. */
static bool helper_asked;
static u32 helper_answers;

static struct cgroup cgroup;
static __tls bool has_files;

static struct holdings arena_holdings(void)
{
	struct usage sum = { 0 };
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		/* A heap in a file is page cache. */
		if (arena_is_anonymous(arena))
			usage_add_pages(&sum, arena);
	return (struct holdings){ .all = sum.active + sum.huge + sum.dirty + sum.lazy,
				  .free = sum.dirty + sum.lazy,
				  .lazy = sum.lazy };
}

static ptrdiff_t backlog_bytes(void)
{
	return max_size(READ_ONCE(limit_bytes) / BACKLOG_SHARE, BACKLOG_MIN);
}

static bool room_below(struct holdings held, int share)
{
	ptrdiff_t limit = READ_ONCE(limit_bytes), present = held.all - READ_ONCE(absent_bytes);

	return limit && present >= (ptrdiff_t)min_size(WORTH_PURGING_BYTES, backlog_bytes()) &&
	       limit - READ_ONCE(other_bytes) - present < limit / share;
}

static bool must_purge(struct holdings held)
{
	return room_below(held, NEAR_SHARE) &&
	       (!READ_ONCE(purge_under_pressure) || held.free > backlog_bytes());
}

static void set_limit(size_t limit, ptrdiff_t others)
{
	WRITE_ONCE(other_bytes, others);
	WRITE_ONCE(limit_bytes, limit);
	anchor_show_limit(limit);
}

void limit_configure(void)
{
	u64 limit = option(limit);

	if (limit != LIMIT_AUTO)
		set_limit(limit == LIMIT_OFF ? 0 : limit, 0);
	if (READ_ONCE(purge_under_pressure) && !room_below(arena_holdings(), CLEAR_SHARE))
		purge_set_pressure(false);
}

void limit_open_files(void)
{
	cgroup_open(&cgroup, "");
	has_files = true;
}

/* No more of the heap than this is in RAM. Without a file to read, the process's peak must do. */
static size_t present_at_most(struct holdings held)
{
	u64 pages;

	if (has_files && cgroup_read_own_pages(&cgroup, &pages))
		return pages * os_page_size;
	if (option(limit) <= LIMIT_OFF || (size_t)held.all < option(limit) / 2)
		return held.all;
	return os_peak_rss() ?: (size_t)held.all;
}

static void measure(void)
{
	/* Taken first: if the heap grows during the reading, the estimate errs on the safe side. */
	struct holdings held = arena_holdings();
	bool automatic = option(limit) == LIMIT_AUTO;
	struct cgroup_memory memory = { 0 };
	size_t present = held.all;

	if (automatic ? has_files && cgroup_read(&cgroup, &memory) : option(limit) != LIMIT_OFF)
		present = min_size(present, present_at_most(held));
	WRITE_ONCE(absent_bytes, held.all - present);
	/* The cgroup's figure leaves lazily freed pages out, with the page cache. */
	if (automatic)
		set_limit(memory.limit, memory.used - (present - min_size(held.lazy, present)));
	WRITE_ONCE(measured_by_helper, has_files);
	limit_configure();
}

/* Beyond what one call may take on, the pressure makes housekeeping purge, step by step. */
static void purge_if_near(bool in_helper)
{
	struct holdings held = arena_holdings();

	if (!READ_ONCE(purge_under_pressure) && !room_below(held, NEAR_SHARE))
		return;
	purge_set_pressure(true);
	if (in_helper || held.free <= (ptrdiff_t)PURGE_IN_CALL_BYTES)
		housekeeping_trim();
}

void limit_tick(u64 now_ms, bool in_helper)
{
	bool asked = in_helper && __atomic_exchange_n(&helper_asked, false, __ATOMIC_RELAXED);

	if (!in_helper && helper_running())
		return;
	/* A new helper does not wait to find the limit. */
	if (!asked && now_ms - last_measured_ms < MEASURE_PERIOD_MS &&
	    (!has_files || READ_ONCE(measured_by_helper)))
		return;
	last_measured_ms = now_ms;
	measure();
	purge_if_near(in_helper);
	if (asked) {
		__atomic_add_fetch(&helper_answers, 1, __ATOMIC_RELEASE);
		wake_all(&helper_answers);
	}
}

/* Threads wait for the purge: running on while the purger is preempted would kill them. */
static void ask_helper(void)
{
	u32 answers = load_acquire(helper_answers);

	if (!__atomic_exchange_n(&helper_asked, true, __ATOMIC_RELAXED))
		helper_wake();
	wait_on(&helper_answers, answers, THROTTLE_MS * US_PER_MS);
}

static void purge_unaided(void)
{
	static struct lock limit_lock;

	lock(&limit_lock, RANK_LIMIT);
	if (must_purge(arena_holdings())) {
		measure();
		purge_if_near(false);
	}
	unlock(&limit_lock, RANK_LIMIT);
	if (must_purge(arena_holdings()))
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
	size_t step = READ_ONCE(limit_bytes) / CHECKS_PER_LIMIT;
	struct holdings held;

	if ((unsigned __int128)random * step >> 64 >= max_size(size, REFILL_BYTES) ||
	    process_is_vfork_child())
		return;
	held = arena_holdings();
	/* Pages that were absent have been given up since, and must not hide the growth to come. */
	if (held.all < READ_ONCE(absent_bytes))
		WRITE_ONCE(absent_bytes, held.all);
	if (!must_purge(held))
		return;
	if (helper_running())
		ask_helper();
	else
		purge_unaided();
}
