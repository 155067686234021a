/* SPDX-License-Identifier: MIT */
/*
 * The process's own cgroup, through files that stay open while it has threads. No function here
 * waits for another thread.
 */
#ifndef CONTROL_CGROUP_WATCH_H
#define CONTROL_CGROUP_WATCH_H

#include "control/cgroup.h"
#include "stats/cgroup_state.h"

bool cgroup_watch_is_on(void);

/*
 * Takes numbers in the table of descriptors, so the program must have no other thread. Unless
 * @state is CGROUP_FOLLOWED, it reads only once. Both return whether they have filled in @memory.
 */
bool cgroup_watch_start(enum cgroup_state state, struct cgroup_memory *memory);
bool cgroup_watch_read(struct cgroup_memory *memory);

/* Closes the files, or leaves that to a thread that is reading them. Async-signal-safe. */
void cgroup_watch_stop(enum cgroup_state reason);
/* Stops if the program has closed any of the files. */
void cgroup_watch_verify(void);

#endif
