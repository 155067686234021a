// SPDX-License-Identifier: MIT
#include <linux/futex.h>

#include "base/lock.h"
#include "base/syscall.h"

/* A few microseconds: longer than any holder that is running needs. */
#define SPINS 200

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

/* lock_attempt() has ruled out an orphan, so the holder is alive. */
enum lock_outcome lock_contended(struct lock *mutex)
{
	u32 stamp = process_generation() << 1;

	for (int i = 0; i < SPINS; i++) {
		u32 seen = READ_ONCE(mutex->word);

		if (!seen && lock_replace(mutex, &seen, stamp))
			return LOCK_COLLIDED;
		cpu_relax();
	}
	stamp |= LOCK_SLEEPERS;
	while (__atomic_exchange_n(&mutex->word, stamp, __ATOMIC_SEQ_CST))
		raw_syscall(SYS_futex, &mutex->word, FUTEX_WAIT_PRIVATE, stamp, NULL);
	return LOCK_TAKEN;
}

void lock_wake(struct lock *mutex)
{
	raw_syscall(SYS_futex, &mutex->word, FUTEX_WAKE_PRIVATE, 1);
}

#if PCMALLOC_DEBUG
static __tls u16 held[NR_RANKS];

void lock_check_order(enum lock_rank rank)
{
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
