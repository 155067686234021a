// SPDX-License-Identifier: GPL-2.0
/* The command's lease on sampling, against a made-up clock. */
#include "harness.h"
#include "profile/lease.h"

TEST(a_lease_lasts_while_it_is_renewed_and_one_term_more)
{
	u64 time = 1000000;

	check(!lease_lapse(time) && !lease_held(), "there is a lease from the start");
	for (u64 renewal = 1; renewal <= 10; renewal++) {
		time += 2 * (u64)LEASE_TERM_MS;
		profile_table.lease = renewal;
		check(!lease_lapse(time), "a renewed lease lapsed");
	}
	check(!lease_lapse(time + LEASE_TERM_MS - 1) && lease_held(), "it lapsed early");
	check(lease_lapse(time + LEASE_TERM_MS) && !lease_held(), "it did not lapse");
	check(!lease_lapse(time + 9 * (u64)LEASE_TERM_MS), "it lapsed twice");
}
