/* SPDX-License-Identifier: MIT */
/*
 * The anchor is what the pcmalloc command finds in a process's data segment, and follows with
 * process_vm_readv(). It describes the heap's live counters, and holds no copies, so they cannot go
 * stale and an idle process need do no work. All of it is writable data, which core files keep.
 */
#ifndef STATS_ANCHOR_H
#define STATS_ANCHOR_H

#include <pcmalloc.h>

#include "stats/cgroup_state.h"
#include "stats/layout.h"

#define ANCHOR_MAGIC 0x636f6c6c616d6370UL /* "pcmalloc" */
#define ANCHOR_ALIGN 64
/* Of the form of the description, not of what it says. Lower versions have none. */
#define ANCHOR_VERSION 4

/* The same in every version. */
struct anchor_header {
	u64 magic;
	u64 self; /* the anchor's own address, which tells it from a copy */
	u64 version;
	u64 entries; /* that follow */
	char release[16];
};

struct anchor {
	struct anchor_header header;
	struct layout_entry layout[LAYOUT_COUNT];
};

extern __hidden struct anchor anchor;

void anchor_link(const void *gates, const void *mailbox);
void anchor_show_limit(size_t limit, size_t cgroup_used);
void anchor_show_cgroup(enum cgroup_state state);
void anchor_show_cgroup_read(void);
void anchor_show_helper(enum pcmalloc_helper state);
void anchor_show_threads(void);

#endif
