/* SPDX-License-Identifier: MIT */
/* The work that time brings: sweeping caches and ageing free pages. Callers hold no lock. */
#ifndef CONTROL_HOUSEKEEPING_H
#define CONTROL_HOUSEKEEPING_H

#include "control/helper.h"

#define HOUSEKEEPING_IDLE UINT64_MAX
/* Only one slow path in so many reads the clock, since even the coarse one costs as much as a malloc. */
#define POLLS_PER_CLOCK_READ 128

/* Does what is due, in one of the program's threads. */
void housekeeping_run(void);

/*
 * The same in the helper, which has been @woken or has slept its time. Returns the milliseconds
 * until more is due, or HOUSEKEEPING_IDLE if nothing will be until a slow path runs.
 */
u64 housekeeping_attend(bool woken);
/* A helper that ends calls this, to cut the kept pages down to what a process without one may keep. */
void housekeeping_leave(void);

extern __hidden __tls u8 housekeeping_polls;
void housekeeping_polled(void);

/* For the slow paths of malloc and free. They wake the helper, or do the work if there is none. */
static inline void housekeeping_poll(void)
{
	if (unlikely(++housekeeping_polls % POLLS_PER_CLOCK_READ == 0 || READ_ONCE(helper_idle)))
		housekeeping_polled();
}

/* The most that the caches hold now, and the most that a trim would give back. */
size_t housekeeping_cache_bytes(void);
size_t housekeeping_trimmable_bytes(void);
/* Returns false if a trim would gain little, and this has returned true only a moment ago. */
bool housekeeping_trim_is_worthwhile(void);
/* Drains every cache and gives back every free page. Returns whether there were any. */
bool housekeeping_trim(void);
/* The same from inside an allocation, which waits for other purgers only briefly. */
void housekeeping_trim_in_call(void);

#endif
