// SPDX-License-Identifier: MIT
#include "profile/lease.h"

/* Only the process's own clock is used: the command's may be in another time namespace. */
bool lease_lapse(u64 now_ms)
{
	static u64 seen, seen_at;
	u64 lease = READ_ONCE(profile_table.lease);

	if (lease != seen) {
		seen = lease;
		seen_at = now_ms;
	}
	return lease && now_ms - seen_at >= LEASE_TERM_MS &&
	       __atomic_compare_exchange_n(&profile_table.lease, &lease, 0, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}
