// SPDX-License-Identifier: MIT
#include "arena/arena.h"
#include "arena/purge.h"
#include "arena/sparse_runs.h"
#include "base/futex.h"
#include "base/os.h"
#include "cache/cache.h"
#include "control/gates.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "profile/dump.h"
#include "profile/sampler.h"
#include "stats/anchor.h"

#define MIN_PERIOD_MS 10
/* While there is work, the limit, the mailbox and the profile are looked at this often. */
#define BUSY_PERIOD_MS 500
/* An option may keep the gates closed for good, so closed gates are checked only this often. */
#define TIDY_PERIOD_MS 250
/* A trim that gains little costs some 100 us in faults, which is nothing at this interval. */
#define TRIM_PERIOD_MS 100
/* An allocation waits this long for another thread's purge: 20 ms, or several times that on a busy host. */
#define TRIM_WAIT_MS 250

__tls u8 housekeeping_polls;

static struct lock housekeeping_lock;
static u64 last_sweep;
static bool caches_in_use;

/* Returns the milliseconds until the next sweep is needed. */
static u64 sweep_if_due(u64 now)
{
	u64 period = max_size(option(cache_sweep), MIN_PERIOD_MS);

	if (!last_sweep)
		last_sweep = now;
	if (now - last_sweep >= period) {
		last_sweep = now;
		caches_in_use = caches_sweep();
	}
	return caches_in_use ? period - (now - last_sweep) : HOUSEKEEPING_IDLE;
}

/* A command that was killed may have left sampling on, or closed the gates without ringing. */
static void tidy_after_commands(u64 now)
{
	static u64 last_look;

	if (now - last_look < TIDY_PERIOD_MS)
		return;
	last_look = now;
	if (sampler_expire_heartbeat(now) ||
	    (!READ_ONCE(gates.malloc_limit) && !READ_ONCE(gates.sampling_limit)))
		WRITE_ONCE(mailbox.doorbell, 1);
}

static u64 do_what_is_due(bool in_helper)
{
	static u64 now;
	u64 wait, purge_wait;

	/* A real-time thread of the program may have to stay out of the kernel, so it uses the vDSO. */
	now = max_size(now, in_helper ? os_now_ms() : os_coarse_ms());
	anchor_show_threads();
	demand_set_attended(helper_running());
	tidy_after_commands(now);
	limit_tick(now, in_helper);
	wait = sweep_if_due(now);
	purge_wait = purge_tick(now);
	return purge_wait == PURGE_NOTHING_KEPT ? wait : min_size(wait, purge_wait);
}

void housekeeping_run(void)
{
	if (os_in_hook || !trylock(&housekeeping_lock, RANK_HOUSEKEEPING))
		return;
	do_what_is_due(false);
	unlock(&housekeeping_lock, RANK_HOUSEKEEPING);
	profile_dump_if_due();
}

u64 housekeeping_attend(bool woken)
{
	u64 wait;

	mailbox_poll();
	lock(&housekeeping_lock, RANK_HOUSEKEEPING);
	/* A helper that was woken stays busy until a sweep, so that slow paths stop waking it. */
	caches_in_use |= woken;
	wait = do_what_is_due(true);
	unlock(&housekeeping_lock, RANK_HOUSEKEEPING);
	profile_dump_if_due();
	if (option(profile_interval))
		wait = min_size(wait, max_size(option(profile_interval), MIN_PERIOD_MS));
	return wait == HOUSEKEEPING_IDLE ? wait : min_size(wait, BUSY_PERIOD_MS);
}

void housekeeping_leave(void)
{
	lock(&housekeeping_lock, RANK_HOUSEKEEPING);
	demand_set_attended(false);
	purge_bound();
	unlock(&housekeeping_lock, RANK_HOUSEKEEPING);
}

static bool is_due(void)
{
	static u64 last_run_ms;
	u64 now = os_coarse_ms();

	return now - READ_ONCE(last_run_ms) >= MIN_PERIOD_MS &&
	       __atomic_exchange_n(&last_run_ms, now, __ATOMIC_RELAXED) != now;
}

void housekeeping_polled(void)
{
	if (READ_ONCE(helper_idle))
		helper_wake();
	else if (!helper_running() && is_due() && !process_is_vfork_child())
		housekeeping_run();
}

size_t housekeeping_cache_bytes(void)
{
	size_t bytes = 0;

	for_each_cache(cache)
		bytes += READ_ONCE(cache->capacity);
	return bytes;
}

size_t housekeeping_trimmable_bytes(void)
{
	size_t bytes = housekeeping_cache_bytes();
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		bytes +=
			(all_kept(&arena->pages.counts) + sparse_runs_estimate(arena)) * PAGE_BYTES;
	return bytes;
}

/*
 * A program that trims after every request would fault the same few pages in again each time. What
 * is left here is within the floor of pages/retention.h, which may stay in any case.
 */
bool housekeeping_trim_is_worthwhile(void)
{
	static u64 last_trim_ms;
	size_t bytes = housekeeping_trimmable_bytes();
	u64 now = os_coarse_ms();

	if (PAGES(bytes) < RETENTION_FLOOR && now - READ_ONCE(last_trim_ms) < TRIM_PERIOD_MS)
		return false;
	WRITE_ONCE(last_trim_ms, now);
	return true;
}

/* Returns the pages given back, or PURGE_BUSY. */
static size_t trim(bool may_wait)
{
	size_t total = 0;
	struct arena *arena;
	bool busy = !caches_drain(may_wait);

	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		size_t pages = purge_all(arena, may_wait);

		busy |= pages == PURGE_BUSY;
		total += pages;
	}
	return busy ? PURGE_BUSY : total;
}

bool housekeeping_trim(void)
{
	return !os_in_hook && trim(true);
}

/*
 * The caller waits for a thread that is purging, or it would pass the limit while that thread is
 * preempted. But that thread may be in a hook on madvise() that needs a lock of the caller's. So a
 * caller whose wait has timed out does not wait again until one of its own trims has succeeded.
 */
void housekeeping_trim_in_call(void)
{
	static __tls u8 waited_ms;

	for (; !os_in_hook && trim(false) == PURGE_BUSY; waited_ms++) {
		if (waited_ms == TRIM_WAIT_MS)
			return;
		wait_on(&(u32){ 0 }, 0, US_PER_MS);
	}
	waited_ms = 0;
}
