/* SPDX-License-Identifier: MIT */
/*
 * A cache holds, for each class, a stack of pointers to free blocks. There is one cache for each
 * concurrency id or CPU, used inside restartable sequences; in the fallback, a few for each CPU,
 * used under a try-lock.
 */
#ifndef CACHE_CACHE_H
#define CACHE_CACHE_H

#include "arena/size_class.h"
#include "base/cpu.h"
#include "base/lock.h"

enum cache_mode {
	CACHE_FALLBACK,
	CACHE_RSEQ_CPU,
	CACHE_RSEQ_CID,
};

/*
 * Positions count pointers from the second word of the cache. The one at "bottom" is always NULL, so
 * that a pop finds the stack empty. All zeros is a stack that is both empty and full.
 *
 *	     bottom           top         limit
 *	       v               v            v
 *	... | NULL | block | block |  |  |  |  ... | NULL | the next class ...
 */
struct stack {
	u32 top; /* each sequence commits by storing this; a store of 16 bits is slower to read back */
	u16 limit; /* a push fails at or above it; it may be lowered past top at any time */
	u16 bottom;
};

/*
 * A thread's key is the pair of ids in its rseq area. The mode says which of the two picks the
 * cache, so any key that has the cache's id there is safe to open it for. Sequences compare both:
 * they are then the same in either mode, and a thread whose area is not registered, which reads
 * as concurrency id 0 on CPU -1, matches no cache.
 */
#define CACHE_KEY(mm_cid, cpu) ((u32)(mm_cid) << 16 | (u16)(cpu))
/* Added to a key, it makes a CPU that neither the kernel nor libc puts in an rseq area. */
#define CACHE_CLOSED (1U << 15)

struct cache {
	struct stack stacks[NR_STACKS];
	/* The key of the thread that came last, with CACHE_CLOSED while the cache is drained. */
	u32 open_for;

	/* Guards limits and opening or closing; in the fallback, the stacks too. */
	struct lock lock __cacheline_aligned;
	unsigned int id;
	size_t capacity; /* bytes that the stacks may hold */
	unsigned int refusals; /* of a stack that wanted more room */
	unsigned int next_to_cut; /* a class */
	bool overfull; /* a stack may be above its limit */
	bool draining; /* the drainer holds the lock; nobody else uses this */
	/* Counted without a lock, so a preempted thread can lose a few. */
	size_t refills;
	size_t flushes;
	bool overflowed[NR_STACKS]; /* at its latest miss */
	u16 tops_at_sweep[NR_STACKS];
	size_t misses_at_sweep;
	struct cache *next;

	void *slots[];
};

/* Fixed at start-up. */
extern __hidden enum cache_mode cache_mode;
/* Every cache, newest first. They are never freed. */
extern __hidden struct cache *cache_list;
extern __hidden size_t cache_restarts;

/*
 * The cache that this thread used last, or one that is always closed. A sequence takes its addresses
 * from this guess and only checks it against the key, so its loads need not wait for one another.
 */
extern __hidden __tls struct cache *cache_guess;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define for_each_cache(cache) \
	for (struct cache *cache = load_acquire(cache_list); cache; (cache) = (cache)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

void caches_init(void);
/* Points cache_guess at the cache of this thread's id, and returns that; NULL if it has none. */
struct cache *cache_of_thread(void);
/* Keeps this thread off the caches until its next miss. */
void cache_detach_thread(void);
void caches_after_fork_in_child(void);

/*
 * The whole path: cache, then arena. They work in every mode, and for classes that are not cached.
 * But a medium class has only the blocks that were freed into it: at a miss, the caller takes a run.
 */
void *cache_alloc(unsigned int class);
void cache_free(unsigned int class, void *block);
/* For at most BATCH_MAX blocks that no cache takes. It clobbers the array. */
void free_to_arenas(unsigned int class, void **blocks, size_t count);

/*
 * Halves capacities, and empties what was not used since the last sweep. Returns false once no
 * cache can hold a block, so that the next malloc or free takes a slow path.
 */
bool caches_sweep(void);
/* Restarts the sequences under way, and shows what the others committed. A filter may refuse. */
bool caches_fence(void);
/*
 * Empties every cache. One that cannot be fenced is emptied when its own CPU next misses. Unless
 * @may_wait, it passes over caches that are locked, and returns false if another is draining.
 */
bool caches_drain(bool may_wait);

static inline void **cache_slot(struct cache *cache, size_t position)
{
	return (void **)cache + 1 + position;
}

static inline size_t stack_depth(const struct stack *stack)
{
	return READ_ONCE(stack->top) - stack->bottom;
}

#endif
