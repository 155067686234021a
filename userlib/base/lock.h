/* SPDX-License-Identifier: MIT */
/*
 * The mutex: spin briefly, then sleep on a futex. A process without threads needs no atomic, and
 * never waits. It only marks the locks under which a hook may run, since that may start the first
 * thread.
 *
 * A holder that outlasts the spinning has most likely been preempted, and may not run again for a
 * long time. The lock is then stalled. A caller with somewhere else to go need not sleep behind it.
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
	RANK_DRAIN, /* one remote drain at a time */
	RANK_CACHE, /* the drainer alone holds several */
	RANK_HEAPS, /* the list of unused explicit heaps */
	RANK_VACATE, /* keeps an explicit heap's arena from being vacated */
	RANK_ARENAS, /* the arena table */
	RANK_PURGE, /* one purger per arena; no hook runs under the ranks that follow */
	RANK_GROW, /* one grower per arena */
	RANK_SEGMENT, /* the data segment */
	RANK_BIN,
	RANK_PAGES,
	RANK_DIRECTORY,
	RANK_ADVICE, /* the ranges that are under MADV_HUGEPAGE */
	RANK_GUARD, /* the pool of guarded blocks, or the ledger of checked ones */
	RANK_CGROUP, /* the files of the cgroup; never waited for */
	RANK_GATES,
	RANK_DUMP, /* one heap profile is written at a time */
	NR_RANKS
};

enum lock_outcome {
	LOCK_BUSY, /* not taken */
	LOCK_TAKEN,
	LOCK_COLLIDED, /* taken after a short wait for a holder on another CPU */
	LOCK_SLEPT, /* taken after sleeping */
	LOCK_ORPHANED,
};

/* Statistics. A collision is any attempt that found the lock held. */
struct lock_counts {
	u64 taken, collided, slept;
};

struct lock {
	u32 word; /* zero when free, else the holder's generation above LOCK_STALLED */
	struct lock_counts counts;
#ifdef PCMALLOC_LOCK_TIMES
	u64 taken_at, held_for;
#endif
};

/* Somebody has given up spinning, and may be asleep. */
#define LOCK_STALLED 1U

/* Locks of the other ranks are rarely taken, so they share these and may lose a count. */
extern __hidden struct lock_counts directory_lock_counts, other_lock_counts;

static inline struct lock_counts *lock_counts_of(struct lock *mutex, enum lock_rank rank)
{
	if (rank == RANK_CACHE || rank == RANK_BIN || rank == RANK_PAGES)
		return &mutex->counts;
	return rank == RANK_DIRECTORY ? &directory_lock_counts : &other_lock_counts;
}

enum lock_outcome lock_contended(struct lock *mutex, struct lock_counts *counts, bool may_sleep);
void lock_wake(struct lock *mutex);

#ifdef PCMALLOC_LOCK_TIMES
void lock_time_begin(struct lock *mutex);
void lock_time_end(struct lock *mutex, enum lock_rank rank);
#else
#define lock_time_begin(mutex) ((void)0)
#define lock_time_end(mutex, rank) ((void)0)
#endif

/* Debug builds only. */
void lock_check_order(enum lock_rank rank);
void lock_count(enum lock_rank rank, int change);
bool lock_rank_held(enum lock_rank rank);

#define assert_locked(mutex, rank) \
	ASSERT(lock_rank_held(rank) && (process_never_threaded() || READ_ONCE((mutex)->word)))

static inline enum lock_outcome lock_attempt_alone(struct lock *mutex, enum lock_rank rank)
{
	if (rank > RANK_PURGE)
		return LOCK_TAKEN;
	if (READ_ONCE(mutex->word))
		return LOCK_BUSY;
	WRITE_ONCE(mutex->word, process_generation_alone() << 1);
	return LOCK_TAKEN;
}

static inline enum lock_outcome lock_attempt(struct lock *mutex, enum lock_rank rank)
{
	u32 stamp, seen = 0;

	if (process_never_threaded())
		return lock_attempt_alone(mutex, rank);
	stamp = process_generation() << 1;
	if (likely(try_cmpxchg(mutex->word, &seen, stamp)))
		return LOCK_TAKEN;
	if ((seen & ~LOCK_STALLED) != stamp && try_cmpxchg(mutex->word, &seen, stamp))
		return LOCK_ORPHANED;
	return LOCK_BUSY;
}

static inline enum lock_outcome lock_counted(struct lock *mutex, enum lock_rank rank,
					     enum lock_outcome outcome)
{
	struct lock_counts *counts = lock_counts_of(mutex, rank);

	if (outcome == LOCK_BUSY)
		return outcome;
	if (PCMALLOC_DEBUG)
		lock_count(rank, 1);
	counter_add_racy(counts->taken, 1);
	lock_time_begin(mutex);
	return outcome;
}

static inline enum lock_outcome trylock(struct lock *mutex, enum lock_rank rank)
{
	struct lock_counts *counts = lock_counts_of(mutex, rank);
	enum lock_outcome outcome = lock_attempt(mutex, rank);

	if (outcome == LOCK_BUSY)
		counter_add_racy(counts->collided, 1);
	return lock_counted(mutex, rank, outcome);
}

/* Unless @may_sleep, gives up on a lock that is stalled. */
static inline enum lock_outcome lock_or_give_up(struct lock *mutex, enum lock_rank rank,
						bool may_sleep)
{
	enum lock_outcome outcome;

	if (PCMALLOC_DEBUG)
		lock_check_order(rank);
	outcome = lock_attempt(mutex, rank);
	if (unlikely(outcome == LOCK_BUSY))
		outcome = lock_contended(mutex, lock_counts_of(mutex, rank), may_sleep);
	return lock_counted(mutex, rank, outcome);
}

static inline enum lock_outcome lock(struct lock *mutex, enum lock_rank rank)
{
	return lock_or_give_up(mutex, rank, true);
}

/*
 * For the locks that are held while pages go through libc's hooks: RANK_DRAIN, RANK_CACHE, RANK_VACATE
 * and RANK_PURGE. A hook may need a lock of the program's, so malloc and free must not wait for them.
 */
static inline enum lock_outcome lock_if(struct lock *mutex, enum lock_rank rank, bool may_wait)
{
	return may_wait ? lock(mutex, rank) : trylock(mutex, rank);
}

/* A full barrier in a threaded process. */
static inline void unlock(struct lock *mutex, enum lock_rank rank)
{
	if (PCMALLOC_DEBUG)
		lock_count(rank, -1);
	lock_time_end(mutex, rank);
	if (process_never_threaded())
		WRITE_ONCE(mutex->word, 0);
	else if (unlikely(__atomic_exchange_n(&mutex->word, 0, __ATOMIC_SEQ_CST) & LOCK_STALLED))
		lock_wake(mutex);
}

/*
 * For a lock that is taken very often and hardly ever waited for. Those who wait poll, so unlocking
 * is a plain store. Such a lock is never used with lock() or unlock().
 */
enum lock_outcome lock_by_polling(struct lock *mutex, enum lock_rank rank);

static inline void unlock_polled(struct lock *mutex, enum lock_rank rank)
{
	if (PCMALLOC_DEBUG)
		lock_count(rank, -1);
	store_release(mutex->word, 0);
}

/*
 * For a holder that calls no hook. Makes no call itself, and so leaves to trylock() an orphan or a
 * generation that is not yet known.
 */
static __always_inline bool quick_trylock(struct lock *mutex, enum lock_rank rank)
{
	u32 stamp, seen = 0;

	if (!process_never_threaded()) {
		stamp = READ_ONCE(*load_acquire(process_generation_word)) << 1;
		if (unlikely(!stamp || !try_cmpxchg(mutex->word, &seen, stamp)))
			return false;
	} else if (unlikely(READ_ONCE(mutex->word))) {
		return false;
	}
	return lock_counted(mutex, rank, LOCK_TAKEN);
}

#endif
