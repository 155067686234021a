// SPDX-License-Identifier: MIT
#include "arena/arena.h"
#include "arena/purge.h"
#include "base/os.h"
#include "cache/cache.h"
#include "control/helper.h"
#include "control/housekeeping.h"
#include "control/limit.h"
#include "control/mailbox.h"
#include "profile/dump.h"
#include "stats/anchor.h"

#define MIN_PERIOD_MS 10
#define MAX_PERIOD_MS 500
/* Reading the clock is a system call: the vDSO's wrapper may be a preload that allocates. */
#define POLLS_PER_CLOCK_READ 128

static struct lock housekeeping_lock;
static u64 last_sweep, last_limit_tick;
static bool limit_ticked_in_thread;

struct schedule {
	u64 now;
	u64 wait;
};

static bool due(struct schedule *schedule, u64 *last, u64 period)
{
	bool is_due;

	period = max_size(period, MIN_PERIOD_MS);
	is_due = *last && schedule->now - *last >= period;
	if (is_due || !*last)
		*last = schedule->now;
	schedule->wait = min_size(schedule->wait, period - (schedule->now - *last));
	return is_due;
}

u64 housekeeping_run(bool in_helper)
{
	struct schedule schedule = { .wait = MAX_PERIOD_MS };

	if (in_helper)
		mailbox_poll();
	if (!trylock(&housekeeping_lock, RANK_HOUSEKEEPING))
		return schedule.wait;
	schedule.now = os_now_ms();
	anchor_show_threads();
	/* The purge thread's first tick, which finds the limit, does not wait. */
	if (in_helper != limit_ticked_in_thread ||
	    due(&schedule, &last_limit_tick, MAX_PERIOD_MS)) {
		limit_ticked_in_thread = in_helper;
		last_limit_tick = schedule.now;
		limit_tick(in_helper);
	}
	if (due(&schedule, &last_sweep, option(cache_sweep)))
		caches_sweep();
	purge_set_attended(in_helper);
	schedule.wait = min_size(schedule.wait, purge_tick(schedule.now));
	unlock(&housekeeping_lock, RANK_HOUSEKEEPING);
	profile_dump_if_due();
	return schedule.wait;
}

void housekeeping_poll(void)
{
	static __tls u8 polls;

	if (++polls % POLLS_PER_CLOCK_READ == 0 && !helper_running() && !process_is_vfork_child())
		housekeeping_run(false);
}

bool housekeeping_trim(void)
{
	struct arena *arena;
	bool purged = false;

	caches_drain();
	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		purged |= purge_all(arena);
	return purged;
}
