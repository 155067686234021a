// SPDX-License-Identifier: MIT
/*
 * The limit is compared with the heap's own size, which takes no file and no thread. Pages that were
 * never written do not count, as far as the process's peak RSS proves that.
 */
#include "arena/purge.h"
#include "arena/usage.h"
#include "base/os.h"
#include "control/cgroup.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "stats/anchor.h"

#define CHECK_PERIOD_MS 500
/* Pressure starts when under 1/NEAR_SHARE of the limit is left, and ends above 1/CLEAR_SHARE. */
#define NEAR_SHARE 8
#define CLEAR_SHARE 6
/* Under pressure, an allocating thread purges once free pages exceed this share of the limit. */
#define BACKLOG_SHARE 64
#define BACKLOG_MIN MiB
/* How often allocation checks the heap's size, on average, per limit's worth of bytes. */
#define CHECKS_PER_LIMIT 128
/* What a small allocation that reaches the slow path may take, by refilling a cache. */
#define REFILL_BYTES (32 * KiB)
/* The most that one allocation purges: some 20 ms. */
#define PURGE_IN_CALL_BYTES (64 * MiB)

struct holdings {
	size_t all, free; /* bytes */
};

size_t limit_bytes;

static size_t cgroup_limit;
static u64 last_check_ms;

static struct holdings arena_holdings(void)
{
	struct usage sum = { 0 };
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		/* A heap in a file is page cache. */
		if (arena_is_anonymous(arena))
			usage_add_pages(&sum, arena);
	return (struct holdings){ .all = sum.active + sum.huge + sum.dirty + sum.lazy,
				  .free = sum.dirty + sum.lazy };
}

/* Whether more than @bytes of the heap may be in RAM. */
static bool exceeds(struct holdings held, size_t bytes)
{
	return held.all > bytes;
}

static bool room_below(struct holdings held, unsigned int share)
{
	size_t limit = READ_ONCE(limit_bytes);

	return limit && exceeds(held, limit - limit / share);
}

static bool must_purge(struct holdings held)
{
	size_t backlog = max_size(READ_ONCE(limit_bytes) / BACKLOG_SHARE, BACKLOG_MIN);

	return (!READ_ONCE(demand_settings.pressure) || held.free > backlog) &&
	       room_below(held, NEAR_SHARE);
}

static void set_limit(size_t limit)
{
	WRITE_ONCE(limit_bytes, limit);
	demand_set_limit(limit);
	anchor_show_limit(limit);
}

void limit_configure(void)
{
	u64 limit = option(limit);

	set_limit(limit == LIMIT_AUTO ? READ_ONCE(cgroup_limit) : limit == LIMIT_OFF ? 0 : limit);
	if (READ_ONCE(demand_settings.pressure) && !room_below(arena_holdings(), CLEAR_SHARE))
		demand_set_pressure(false);
}

void limit_read_cgroup(void)
{
	/* A child that has lost sight of /proc or /sys still has its parent's limit. */
	WRITE_ONCE(cgroup_limit, cgroup_memory_limit("") ?: READ_ONCE(cgroup_limit));
	limit_configure();
}

/* An allocation leaves more than PURGE_IN_CALL_BYTES to housekeeping, which purges in steps. */
static void purge_if_near(bool in_helper)
{
	struct holdings held = arena_holdings();

	if (!READ_ONCE(demand_settings.pressure) && !room_below(held, NEAR_SHARE))
		return;
	demand_set_pressure(true);
	if (in_helper || held.free <= PURGE_IN_CALL_BYTES)
		housekeeping_trim_in_call();
}

void limit_tick(u64 now_ms, bool in_helper)
{
	size_t limit = READ_ONCE(cgroup_limit);

	if (now_ms - last_check_ms < CHECK_PERIOD_MS)
		return;
	last_check_ms = now_ms;
	/* A process that lives well past its cgroup's limit has been given a higher one. */
	if (limit && option(limit) == LIMIT_AUTO &&
	    exceeds(arena_holdings(), limit + limit / NEAR_SHARE))
		WRITE_ONCE(cgroup_limit, 0);
	limit_configure();
	if (READ_ONCE(limit_bytes))
		purge_if_near(in_helper);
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

	if ((unsigned __int128)random * step >> 64 >= max_size(size, REFILL_BYTES) || os_in_hook ||
	    process_is_vfork_child() || !must_purge(arena_holdings()))
		return;
	purge_if_near(false);
	if (must_purge(arena_holdings()))
		housekeeping_run();
}
