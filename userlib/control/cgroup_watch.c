// SPDX-License-Identifier: MIT
#include "base/filter.h"
#include "base/lock.h"
#include "control/cgroup_watch.h"
#include "stats/anchor.h"

static struct lock files_lock;
static struct cgroup cgroup __sparse;
static u32 state; /* enum cgroup_state */
static bool is_open; /* changes under the lock */

bool cgroup_watch_is_on(void)
{
	return __atomic_load_n(&state, __ATOMIC_SEQ_CST) == CGROUP_FOLLOWED;
}

static void set_state(enum cgroup_state new)
{
	__atomic_store_n(&state, new, __ATOMIC_SEQ_CST);
	anchor_show_cgroup(new);
}

/* No call is made on the files once a filter of the program's is in force. */
static bool take_files(void)
{
	if (!filter_delay_begin())
		return false;
	if (!filter_added() && trylock(&files_lock, RANK_CGROUP))
		return true;
	filter_delay_end();
	return false;
}

/* A thread that stops the watch sets the state and then tries the lock, so one of us closes. */
static void release_files(void)
{
	do {
		if (is_open && !cgroup_watch_is_on()) {
			cgroup_close(&cgroup);
			WRITE_ONCE(is_open, false);
		}
		unlock(&files_lock, RANK_CGROUP);
	} while (READ_ONCE(is_open) && !cgroup_watch_is_on() && trylock(&files_lock, RANK_CGROUP));
	filter_delay_end();
}

bool cgroup_watch_start(enum cgroup_state wanted, struct cgroup_memory *memory)
{
	bool found;

	if (!take_files())
		return false;
	if (is_open)
		cgroup_close(&cgroup);
	found = cgroup_open(&cgroup, "", "self");
	WRITE_ONCE(is_open, found);
	if (found)
		cgroup_read(&cgroup, memory);
	if (!found)
		wanted = CGROUP_ABSENT;
	else if (wanted == CGROUP_FOLLOWED && !cgroup_hold(&cgroup))
		wanted = CGROUP_NO_DESCRIPTORS;
	set_state(wanted);
	release_files();
	return found;
}

/* After a move there is no limit that we know of, which is a reading too. */
bool cgroup_watch_read(struct cgroup_memory *memory)
{
	bool fresh = false;

	if (!cgroup_watch_is_on() || !take_files())
		return false;
	if (is_open) {
		enum cgroup_status status = cgroup_read(&cgroup, memory);

		if (status != CGROUP_READ)
			set_state(status == CGROUP_LEFT ? CGROUP_MOVED : CGROUP_FILES_CLOSED);
		fresh = status != CGROUP_CLOSED;
	}
	release_files();
	return fresh;
}

void cgroup_watch_stop(enum cgroup_state reason)
{
	set_state(reason);
	if (READ_ONCE(is_open) && take_files())
		release_files();
}

void cgroup_watch_verify(void)
{
	if (!cgroup_watch_is_on() || !take_files())
		return;
	if (is_open && !cgroup_is_intact(&cgroup))
		set_state(CGROUP_FILES_CLOSED);
	release_files();
}
