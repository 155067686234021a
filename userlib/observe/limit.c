// SPDX-License-Identifier: MIT
/*
 * Only housekeeping reads the cgroup, so that the program's threads open no file. Between two
 * readings its usage is estimated: what else it held then, plus what the arenas hold now.
 */
#include "arena/arena.h"
#include "arena/purge.h"
#include "observe/cgroup.h"
#include "observe/housekeeping.h"
#include "observe/limit.h"

/* Pressure starts when less than this share of the limit is left, and ends above the second. */
#define NEAR_SHARE 8
#define CLEAR_SHARE 6
/* On average, while a whole limit's worth is allocated. */
#define CHECKS_PER_LIMIT 128
/* What a small allocation that reaches the slow path may take, by refilling a cache. */
#define REFILL_BYTES (32 * KiB)

size_t limit_bytes;

static struct lock limit_lock;
static bool relieved; /* under pressure, and the purge that began it is over */
/* Negative if the program has left more untouched than the rest of the cgroup uses. */
static ptrdiff_t other_bytes;

static bool follows_cgroup(void)
{
	return option(limit) == LIMIT_AUTO;
}

static ptrdiff_t arena_bytes(bool with_lazy)
{
	size_t pages = 0, huge_bytes = 0;
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		if (!arena->source->anonymous && !arena->cached)
			continue;
		pages += READ_ONCE(arena->pages.active) + READ_ONCE(arena->pages.dirty);
		pages += with_lazy ? READ_ONCE(arena->pages.lazy) : 0;
		huge_bytes += READ_ONCE(arena->huge_bytes);
	}
	return (pages << PAGE_SHIFT) + huge_bytes;
}

static bool room_below(int share)
{
	ptrdiff_t limit = READ_ONCE(limit_bytes);
	ptrdiff_t others = follows_cgroup() ? READ_ONCE(other_bytes) : 0;

	return limit && limit - others - arena_bytes(true) < limit / share;
}

static void end_pressure(void)
{
	lock(&limit_lock, RANK_LIMIT);
	WRITE_ONCE(relieved, false);
	WRITE_ONCE(purge_under_pressure, false);
	unlock(&limit_lock, RANK_LIMIT);
}

/* Threads that find the limit near wait here for the purge: running on is what would kill them. */
static void begin_pressure(void)
{
	lock(&limit_lock, RANK_LIMIT);
	if (!READ_ONCE(relieved)) {
		WRITE_ONCE(purge_under_pressure, true);
		housekeeping_trim();
		WRITE_ONCE(relieved, true);
	}
	unlock(&limit_lock, RANK_LIMIT);
}

void limit_configure(void)
{
	static u64 configured;
	u64 limit = option(limit);

	if (__atomic_exchange_n(&configured, limit, __ATOMIC_RELAXED) == limit)
		return;
	WRITE_ONCE(limit_bytes, limit > LIMIT_OFF ? limit : 0);
	end_pressure();
}

void limit_tick(void)
{
	struct cgroup_memory cgroup = { 0 };

	/* A single-threaded process may be confined to memory system calls. */
	if (follows_cgroup() && process_threaded()) {
		/* The reading leaves lazily freed pages out, with the page cache. */
		if (cgroup_memory_read("", &cgroup))
			WRITE_ONCE(other_bytes, (ptrdiff_t)cgroup.used - arena_bytes(false));
		WRITE_ONCE(limit_bytes, cgroup.limit);
	} else if (!follows_cgroup()) {
		/* A reading may have raced with a change of the option. */
		WRITE_ONCE(limit_bytes, option(limit) > LIMIT_OFF ? option(limit) : 0);
	}
	if (READ_ONCE(purge_under_pressure) && !room_below(CLEAR_SHARE))
		end_pressure();
	else if (READ_ONCE(relieved))
		housekeeping_trim();
	else if (room_below(NEAR_SHARE))
		begin_pressure();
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

	if ((unsigned __int128)random * step >> 64 >= max_size(size, REFILL_BYTES))
		return;
	if (!READ_ONCE(relieved) && !process_is_vfork_child() && room_below(NEAR_SHARE))
		begin_pressure();
}
