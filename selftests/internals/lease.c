// SPDX-License-Identifier: GPL-2.0
/* What a killed command leaves behind: its lease on sampling, or closed gates. */
#include "control/gates.h"
#include "harness.h"
#include "pcmalloc.h"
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

static bool is_open_after_some_calls(void)
{
	for (int i = 0; i < 1000; i++)
		pcmalloc_free(pcmalloc_malloc(64));
	return READ_ONCE(gates.malloc_limit) || READ_ONCE(gates.fallback_limit);
}

TEST(gates_that_were_closed_with_no_doorbell_open_again)
{
	check(is_open_after_some_calls(), "they are closed from the start");
	memset(&gates, 0, GATES_DOORBELL_BYTES);
	await(is_open_after_some_calls());
}
