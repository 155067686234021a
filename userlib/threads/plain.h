/* SPDX-License-Identifier: MIT */
/* The plain table: records of attached threads, kept in user space when the module is absent. */
#ifndef THREADS_PLAIN_H
#define THREADS_PLAIN_H

#include <linux/pcmalloc.h>
#include <pcmalloc.h>
#include <pthread.h>

#include "base/compiler.h"

#define PLAIN_BLOCK_RECORDS 1024

struct plain_record {
	pthread_mutex_t alive; /* robust, and held by the thread for as long as it lives */
	u64 sequence; /* twice the generation, less one while a thread claims the record */
};

/* All zeroes is an empty table. */
struct plain_table {
	struct plain_record *blocks[PCMALLOC_MAX_SLOTS / PLAIN_BLOCK_RECORDS];
};

/* Returns the calling thread's new slot, or a negative errno. */
long plain_attach(struct plain_table *table);

/* The slots in use all precede the first for which this is false. */
bool plain_ever_used(struct plain_table *table, u32 slot);

/* Fills in generation and tid, if the thread of a slot that was ever used is alive. */
bool plain_read(struct plain_table *table, u32 slot, struct pcmalloc_slot_info *info);

#endif
