/* SPDX-License-Identifier: MIT */
/*
 * The statistics block: what the pcmalloc command finds in a process's data segment, and reads and
 * writes with process_vm_readv() and process_vm_writev(). It holds the addresses of the heap's
 * live counters, not copies, so they cannot go stale and an idle process need do no work.
 */
#ifndef OBSERVE_BLOCK_H
#define OBSERVE_BLOCK_H

#include "base/option_table.h"
#include "observe/collect.h"

#define BLOCK_MAGIC 0x636f6c6c616d6370UL /* "pcmalloc" */
#define BLOCK_ALIGN 64
/* Raise it with any change to the block, or to the meaning of what it leads to. */
#define BLOCK_VERSION 1

/* The same in every version. */
struct block_header {
	u64 magic;
	u64 self; /* the block's own address, which tells it from a copy */
	u64 version;
	u64 layout; /* HEAP_LAYOUT */
	char release[16];
};

enum request_state {
	REQUEST_IDLE,
	REQUEST_ASKED, /* by the command */
	REQUEST_TAKEN, /* by the process, which then returns it to idle unless asked again */
};

/*
 * Another process can store a byte atomically, and no more than that. So each request has a byte
 * of its own, and any number of commands can ask at once without a lock or a queue.
 */
struct mailbox {
	u64 value[OPTION_COUNT_MAX]; /* by position in the option table */
	u8 set[OPTION_COUNT_MAX];
	u8 trim;
	u8 doorbell; /* written last */
};

struct block {
	struct block_header header;
	/* Addresses in the process. */
	u64 options;
	u64 malloc_limit; /* zero sends the next malloc to the slow path, which hears the doorbell */
	u64 profile;
	struct heap_roots roots;
	/* The module's records cannot be read from outside, so housekeeping sums them here. */
	struct thread_totals threads;
	struct mailbox mailbox;
};

extern __hidden struct block statistics_block;

#endif
