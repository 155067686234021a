/* SPDX-License-Identifier: MIT */
/* This process's own statistics. Not for the malloc path: they enter an RCU read section. */
#ifndef STATS_SELF_H
#define STATS_SELF_H

#include "stats/snapshot.h"

/* Fills a zeroed snapshot. Without @ask_kernel, figures marked from_kernel are estimates. */
void stats_take(struct snapshot *snapshot, bool ask_kernel);

/* Room for a snapshot's rows, from outside the heap; or NULL. stats_free_details() accepts both. */
struct details *stats_alloc_details(void);
void stats_free_details(struct details *details);

#endif
