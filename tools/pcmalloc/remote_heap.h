/* SPDX-License-Identifier: MIT */
/* Another process's statistics, read from its counters and its page tables. */
#ifndef TOOL_REMOTE_HEAP_H
#define TOOL_REMOTE_HEAP_H

#include "target.h"

/* Overwrites @snapshot, including its rows if it has room for them. */
bool remote_snapshot(struct target *target, struct snapshot *snapshot);

#endif
