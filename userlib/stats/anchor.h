/* SPDX-License-Identifier: MIT */
/*
 * The anchor is what the pcmalloc command finds in a process's data segment, and follows with
 * process_vm_readv(). It holds the addresses of the heap's live counters, not copies, so they
 * cannot go stale and an idle process need do no work.
 */
#ifndef STATS_ANCHOR_H
#define STATS_ANCHOR_H

#include "options/options.h"
#include "stats/collect.h"

#define ANCHOR_MAGIC 0x636f6c6c616d6370UL /* "pcmalloc" */
#define ANCHOR_ALIGN 64
/* Raise it with any change to the anchor, or to the meaning of what it leads to. */
#define ANCHOR_VERSION 3

/* The same in every version. */
struct anchor_header {
	u64 magic;
	u64 self; /* the anchor's own address, which tells it from a copy */
	u64 version;
	u64 layout; /* HEAP_LAYOUT */
	char release[16];
};

struct anchor {
	struct anchor_header header;
	/* Addresses in the process. */
	u64 options;
	u64 profile;
	u64 gates, mailbox; /* the two that the command writes to; zero before start-up */
	struct heap_roots roots;
	/* Figures that only the layer above can work out. */
	u64 limit, helper;
	struct thread_totals threads; /* the module's records cannot be read from outside */
};

extern __hidden struct anchor anchor;

void anchor_link(const void *gates, const void *mailbox);
void anchor_show_limit(size_t limit);
void anchor_show_helper(enum pcmalloc_helper state);
void anchor_show_threads(void);

#endif
