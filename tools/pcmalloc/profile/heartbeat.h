/* SPDX-License-Identifier: MIT */
/*
 * A process samples while a command keeps changing the heartbeat in its profile table. The value is
 * the time of day, by which another command can tell that this one is alive.
 */
#ifndef TOOL_PROFILE_HEARTBEAT_H
#define TOOL_PROFILE_HEARTBEAT_H

#include "../target/target.h"
#include "profile/table.h"

/* A command that has been silent for this long is taken for dead by the others. */
#define HEARTBEAT_SILENCE_MS 1000

/* Of one process. All zeros to begin with. */
struct heartbeat {
	u64 ours; /* as we last wrote it */
	u64 others; /* as another command last did */
};

u64 time_of_day_us(void);
bool heartbeat_is_fresh(u64 value);

/* Refreshes @target and reads its table. */
bool heartbeat_read_table(struct heartbeat *heartbeat, struct target *target,
			  struct profile_table *table);
void heartbeat_send(struct heartbeat *heartbeat, struct target *target);
/* The same in a few system calls, after target_begin_writes(). */
void heartbeat_write(struct heartbeat *heartbeat, struct target *target);
/* While another command is sampling, the heartbeat is left for it to end. */
void heartbeat_end(struct heartbeat *heartbeat, struct target *target);

#endif
