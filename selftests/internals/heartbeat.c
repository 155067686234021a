// SPDX-License-Identifier: GPL-2.0
/* What a killed command leaves behind: its heartbeat, or closed gates. */
#include "control/gates.h"
#include "harness.h"
#include "pcmalloc.h"
#include "profile/sampler.h"
#include "profile/samples.h"

TEST(a_heartbeat_expires_once_it_has_stopped_for_the_timeout)
{
	u64 time = 1000000;

	check(!sampler_expire_heartbeat(time) && !profile_table.heartbeat,
	      "there is a heartbeat from the start");
	for (u64 renewal = 1; renewal <= 10; renewal++) {
		time += 2 * (u64)HEARTBEAT_TIMEOUT_MS;
		profile_table.heartbeat = renewal;
		check(!sampler_expire_heartbeat(time), "a renewed heartbeat expired");
	}
	check(!sampler_expire_heartbeat(time + HEARTBEAT_TIMEOUT_MS - 1) && profile_table.heartbeat,
	      "it expired early");
	check(sampler_expire_heartbeat(time + HEARTBEAT_TIMEOUT_MS) && !profile_table.heartbeat,
	      "it did not expire");
	check(!sampler_expire_heartbeat(time + 9 * (u64)HEARTBEAT_TIMEOUT_MS), "it expired twice");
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
