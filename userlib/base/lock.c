// SPDX-License-Identifier: MIT
#include "base/futex.h"
#include "base/lock.h"
#include "base/os.h"

/* A few microseconds: longer than any holder that is running needs. */
#define SPINS 200
/* A preempted holder is not back much sooner. */
#define POLL_US 500

struct lock_counts directory_lock_counts, other_lock_counts;

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

static bool spin(struct lock *mutex, u32 stamp)
{
	for (int i = 0; i < SPINS; i++) {
		u32 seen = READ_ONCE(mutex->word);

		if (!seen && try_cmpxchg(mutex->word, &seen, stamp))
			return true;
		cpu_relax();
	}
	return false;
}

/* lock_attempt() has ruled out an orphan, so the holder is alive. */
enum lock_outcome lock_contended(struct lock *mutex, struct lock_counts *counts, bool may_sleep)
{
	u32 stamp = process_generation() << 1;
	enum lock_outcome outcome = LOCK_COLLIDED;

	/* The holder is this very thread, which a signal has interrupted. glibc goes on here too. */
	if (process_never_threaded())
		return LOCK_TAKEN;
	counter_add_racy(counts->collided, 1);
	if (!may_sleep && READ_ONCE(mutex->word) & LOCK_STALLED)
		return LOCK_BUSY;
	if (spin(mutex, stamp))
		return outcome;
	stamp |= LOCK_STALLED;
	while (__atomic_exchange_n(&mutex->word, stamp, __ATOMIC_SEQ_CST)) {
		if (!may_sleep)
			return LOCK_BUSY;
		counter_add_racy(counts->slept, 1);
		raw_syscall(SYS_futex, &mutex->word, FUTEX_WAIT_PRIVATE, stamp, NULL);
		outcome = LOCK_SLEPT;
	}
	return outcome;
}

enum lock_outcome lock_by_polling(struct lock *mutex, enum lock_rank rank)
{
	struct lock_counts *counts = lock_counts_of(mutex, rank);
	enum lock_outcome outcome;

	while (!(outcome = lock_or_give_up(mutex, rank, false))) {
		counter_add_racy(counts->slept, 1);
		wait_on(&mutex->word, process_generation() << 1 | LOCK_STALLED, POLL_US);
	}
	return outcome;
}

void lock_wake(struct lock *mutex)
{
	raw_syscall(SYS_futex, &mutex->word, FUTEX_WAKE_PRIVATE, 1);
}

#if PCMALLOC_DEBUG
static __tls u16 held[NR_RANKS];

void lock_check_order(enum lock_rank rank)
{
	/* A hook runs under locks that its own calls of malloc and free never wait for. */
	if (os_in_hook)
		return;
	for (int later = rank + (rank == RANK_CACHE && held[RANK_DRAIN]); later < NR_RANKS; later++)
		if (held[later])
			report_fatal("lock order: rank %d wanted while %d is held", rank, later);
}

void lock_count(enum lock_rank rank, int change)
{
	ASSERT(held[rank] + change >= 0);
	held[rank] += change;
}

bool lock_rank_held(enum lock_rank rank)
{
	return held[rank];
}
#endif
