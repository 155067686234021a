// SPDX-License-Identifier: MIT
/*
 * Only the purge thread reads the cgroup, so that the program's threads open no file. Between two
 * readings its usage is estimated: what else it held then, plus what the arenas hold now.
 */
#include "arena/purge.h"
#include "arena/usage.h"
#include "control/cgroup.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "stats/anchor.h"

/* Pressure starts when less than this share of the limit is left, and ends above the second. */
#define NEAR_SHARE 8
#define CLEAR_SHARE 6
/* Under pressure, so much free memory means that purging has fallen behind. */
#define BACKLOG_SHARE 64
#define BACKLOG_MIN MiB
/* On average, while a whole limit's worth is allocated. */
#define CHECKS_PER_LIMIT 128
/* What a small allocation that reaches the slow path may take, by refilling a cache. */
#define REFILL_BYTES (32 * KiB)

struct holdings {
	ptrdiff_t active, dirty, lazy; /* bytes */
};

size_t limit_bytes;

/* Negative if the program has left more untouched than the rest of the cgroup uses. */
static ptrdiff_t other_bytes;

static struct holdings arena_holdings(void)
{
	struct usage sum = { 0 };
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		/* A heap in a file is page cache. */
		if (arena->source->anonymous || arena->cached)
			usage_add_pages(&sum, arena);
	return (struct holdings){ sum.active + sum.huge, sum.dirty, sum.lazy };
}

static bool room_below(struct holdings held, int share)
{
	ptrdiff_t limit = READ_ONCE(limit_bytes);
	ptrdiff_t used = READ_ONCE(other_bytes) + held.active + held.dirty + held.lazy;

	return limit && limit - used < limit / share;
}

static bool must_purge(void)
{
	struct holdings held = arena_holdings();
	ptrdiff_t backlog = max_size(READ_ONCE(limit_bytes) / BACKLOG_SHARE, BACKLOG_MIN);

	return room_below(held, NEAR_SHARE) &&
	       (!READ_ONCE(purge_under_pressure) || held.dirty + held.lazy > backlog);
}

/* Threads wait here for the one that purges: running on while it is preempted would kill them. */
static void purge_if_near(void)
{
	static struct lock limit_lock;

	if (!must_purge())
		return;
	lock(&limit_lock, RANK_LIMIT);
	if (must_purge()) {
		purge_set_pressure(true);
		housekeeping_trim();
	}
	unlock(&limit_lock, RANK_LIMIT);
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

static void follow_cgroup(bool in_helper)
{
	struct cgroup_memory cgroup = { 0 };
	/* Taken first: if the heap grows during the reading, the estimate errs on the safe side. */
	struct holdings held = arena_holdings();

	if (!in_helper || !cgroup_memory_read("", &cgroup)) {
		set_limit(0, 0);
		return;
	}
	/* The reading leaves lazily freed pages out, with the page cache. */
	set_limit(cgroup.limit, (ptrdiff_t)cgroup.used - held.active - held.dirty);
}

void limit_tick(bool in_helper)
{
	if (option(limit) == LIMIT_AUTO)
		follow_cgroup(in_helper);
	limit_configure();
	if (READ_ONCE(purge_under_pressure))
		housekeeping_trim();
	else if (READ_ONCE(limit_bytes))
		purge_if_near();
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

	if ((unsigned __int128)random * step >> 64 < max_size(size, REFILL_BYTES) &&
	    !process_is_vfork_child())
		purge_if_near();
}
