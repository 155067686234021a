/* SPDX-License-Identifier: MIT */
/*
 * The mutex: spin briefly, then sleep on a futex. A process without threads skips it.
 *
 * No lock is taken around fork(), since other fork handlers may wait for a thread that allocates.
 * Instead a held lock carries the generation of its process. In a child, a lock of an older
 * generation belongs to a thread that is gone: the next taker gets it with LOCK_ORPHANED and must
 * not trust what it guards.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "base/process.h"
#include "base/report.h"

/* The lock order: a thread waits only for a lock further down than all that it holds. */
enum lock_rank {
	RANK_INIT,
	RANK_HOUSEKEEPING,
	RANK_LIMIT,
	RANK_DRAIN, /* one remote drain at a time */
	RANK_CACHE, /* the drainer alone holds several */
	RANK_HEAPS, /* the list of unused explicit heaps */
	RANK_ARENAS, /* the arena table */
	RANK_PURGE, /* one purger per arena */
	RANK_GROW, /* one grower per arena */
	RANK_SEGMENT, /* the data segment */
	RANK_BIN,
	RANK_PAGES,
	RANK_DIRECTORY,
	RANK_GATES,
	NR_RANKS
};

enum lock_outcome {
	LOCK_BUSY, /* trylock() only */
	LOCK_TAKEN,
	LOCK_COLLIDED, /* taken after a short wait for a holder on another CPU */
	LOCK_ORPHANED,
};

/* Zero when free, else the holder's generation above LOCK_SLEEPERS. */
struct lock {
	u32 word;
};

#define LOCK_SLEEPERS 1U

enum lock_outcome lock_contended(struct lock *mutex);
void lock_wake(struct lock *mutex);

/* Debug builds only. */
void lock_check_order(enum lock_rank rank);
void lock_count(enum lock_rank rank, int change);
bool lock_rank_held(enum lock_rank rank);

#define assert_locked(mutex, rank) \
	ASSERT(lock_rank_held(rank) && (process_never_threaded() || READ_ONCE((mutex)->word)))

static inline bool lock_replace(struct lock *mutex, u32 *seen, u32 word)
{
	return __atomic_compare_exchange_n(&mutex->word, seen, word, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_SEQ_CST);
}

static inline enum lock_outcome lock_attempt(struct lock *mutex)
{
	u32 stamp, seen = 0;

	if (process_never_threaded())
		return LOCK_TAKEN;
	stamp = process_generation() << 1;
	if (likely(lock_replace(mutex, &seen, stamp)))
		return LOCK_TAKEN;
	if ((seen & ~LOCK_SLEEPERS) != stamp && lock_replace(mutex, &seen, stamp))
		return LOCK_ORPHANED;
	return LOCK_BUSY;
}

static inline enum lock_outcome trylock(struct lock *mutex, enum lock_rank rank)
{
	enum lock_outcome outcome = lock_attempt(mutex);

	if (PCMALLOC_DEBUG && outcome != LOCK_BUSY)
		lock_count(rank, 1);
	return outcome;
}

static inline enum lock_outcome lock(struct lock *mutex, enum lock_rank rank)
{
	if (PCMALLOC_DEBUG) {
		lock_check_order(rank);
		lock_count(rank, 1);
	}
	return lock_attempt(mutex) ?: lock_contended(mutex);
}

/* A full barrier in a threaded process. */
static inline void unlock(struct lock *mutex, enum lock_rank rank)
{
	if (PCMALLOC_DEBUG)
		lock_count(rank, -1);
	if (!process_never_threaded() &&
	    unlikely(__atomic_exchange_n(&mutex->word, 0, __ATOMIC_SEQ_CST) & LOCK_SLEEPERS))
		lock_wake(mutex);
}

#endif
