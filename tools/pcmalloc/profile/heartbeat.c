// SPDX-License-Identifier: MIT
#include <time.h>

#include "../target/description.h"
#include "heartbeat.h"
#include "process.h"
#include "profile/sampler.h"

#define SILENCE_US (HEARTBEAT_SILENCE_MS * 1000L)

u64 time_of_day_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

bool heartbeat_is_fresh(u64 value)
{
	return time_of_day_us() - value + SILENCE_US < 2 * SILENCE_US;
}

static bool write_heartbeat(const struct target *target, u64 value)
{
	return target_require(target, "sampling", FIELD_PROFILE_LEASE) &&
	       target_write_number(target, target->profile, FIELD_PROFILE_LEASE, value);
}

static bool ask_for_restart(const struct target *target)
{
	return target_require(target, "sampling", FIELD_PROFILE_RESTART) &&
	       target_write_number(target, target->profile, FIELD_PROFILE_RESTART, true);
}

static bool is_running(const struct target *target)
{
	return !target_failed(target) &&
	       (target_alive(target) ||
		target_fail(
			target, EXIT_GONE,
			"process %d (%s) exited; to profile a whole run, start it with profile_leaks:on",
			target->pid, target->name));
}

static bool read_table(struct heartbeat *heartbeat, const struct target *target,
		       struct profile_table *table)
{
	if (!profile_read_table(target, table))
		return false;
	if (table->heartbeat && table->heartbeat != heartbeat->ours)
		heartbeat->others = table->heartbeat;
	return true;
}

bool heartbeat_read_table(struct heartbeat *heartbeat, struct target *target,
			  struct profile_table *table)
{
	return is_running(target) && target_refresh(target) && read_table(heartbeat, target, table);
}

void heartbeat_write(struct heartbeat *heartbeat, struct target *target)
{
	struct profile_table table;

	if (!read_table(heartbeat, target, &table))
		return;
	if (heartbeat->ours && !table.heartbeat && !heartbeat_is_fresh(heartbeat->ours))
		warn_line(
			"process %d (%s) stopped sampling while this command was held up, and starts again",
			target->pid, target->name);
	if (!heartbeat->ours && !sampler_wanted(&target->asked) &&
	    !heartbeat_is_fresh(table.heartbeat))
		ask_for_restart(target);
	heartbeat->ours = time_of_day_us();
	if (write_heartbeat(target, heartbeat->ours) && !heartbeat_is_fresh(table.heartbeat))
		target_ring(target);
}

void heartbeat_send(struct heartbeat *heartbeat, struct target *target)
{
	if (is_running(target) && target_begin_writes(target))
		heartbeat_write(heartbeat, target);
	target_end_writes(target);
}

void heartbeat_end(struct heartbeat *heartbeat, struct target *target)
{
	struct profile_table table;

	if (heartbeat->ours && is_running(target) && target_begin_writes(target) &&
	    read_table(heartbeat, target, &table) && !heartbeat_is_fresh(heartbeat->others) &&
	    write_heartbeat(target, 0))
		target_ring(target);
	target_end_writes(target);
}
