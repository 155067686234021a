/* SPDX-License-Identifier: MIT */
/*
 * Work that is left for the holder of a stalled lock. A thread that has something to free does not
 * sleep: it puts the pointers in a batch, and whoever unlocks next frees them.
 *
 * The barriers in unlock() and backlog_add() pair up: either the holder sees the batch, or its
 * sender finds the lock free. Both then call backlog_drain().
 */
#ifndef BASE_BACKLOG_H
#define BASE_BACKLOG_H

#include "base/lock.h"

#define BATCH_MAX 128

struct batch {
	size_t count;
	void *items[BATCH_MAX];
};

/* Shared by several locks. Batches are taken from the start, so that few are resident. */
struct batch_pool {
	u64 in_use; /* a bit for each */
	struct batch batches[64];
};

/* One lock's backlog, and what to do with it. Both functions are called with the lock. */
struct backlog {
	struct lock *lock;
	enum lock_rank rank;
	u64 *waiting; /* a bit for each batch of the pool */
	struct batch_pool *pool;
	void *owner;
	void (*repair)(void *owner); /* the lock was orphaned */
	void (*consume)(void *owner, void **items, size_t count);
};

/* After unlock(). */
static inline bool backlog_waits(const u64 *waiting)
{
	return unlikely(__atomic_load_n(waiting, __ATOMIC_SEQ_CST));
}

/* The caller does not hold the lock. Returns at once if another does. */
void backlog_drain(const struct backlog *backlog);
/* False if the pool has no batch left. */
bool backlog_add(const struct backlog *backlog, void **items, size_t count);
/* Takes up to @count items back out, for a thread that needs what others have freed. */
size_t backlog_take(const struct backlog *backlog, void **items, size_t count);

#endif
