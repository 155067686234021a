/* SPDX-License-Identifier: MIT */
/*
 * "pcmalloc profile" does not set an option, which would stay on if the command were killed. It
 * takes a lease: the process samples for as long as the number in its table keeps changing. Any
 * number of commands can renew one lease, and a child of fork lets its copy lapse.
 */
#ifndef PROFILE_LEASE_H
#define PROFILE_LEASE_H

#include "profile/samples.h"

/* Long enough for a command on a swamped machine to get its turn. */
#define LEASE_TERM_MS 5000

static inline bool lease_held(void)
{
	return READ_ONCE(profile_table.lease);
}

/* Ends a lease that was not renewed, and returns true if it did. One thread at a time. */
bool lease_lapse(u64 now_ms);

#endif
