// SPDX-License-Identifier: MIT
/*
 * Refill and flush. In an rseq mode the thread may move at any time, and its sequences then miss:
 * blocks that the cache does not take go back to their bin.
 * In the fallback the thread holds the cache's lock throughout, which nobody who
 * allocates ever waits for.
 */
#include "arena/placement.h"
#include "arena/runs.h"
#include "base/os.h"
#include "base/own_rseq.h"
#include "cache/fence.h"
#include "cache/locked.h"
#include "cache/rseq.h"
#include "cache/table.h"
#include "options/loader.h"

/* Caches to a CPU in the fallback: the others stand in while a holder is preempted. */
#define FALLBACK_WAYS 4

enum cache_mode cache_mode;
size_t cache_restarts;

static bool caches_inherited;
static struct cache always_closed = { .open_for = CACHE_CLOSED };

__tls struct cache *cache_guess = &always_closed, *fallback_cache;

static __tls enum {
	DETACHED,
	ATTACHED,
	NEVER_ATTACHED
} thread_state;

static bool have_rseq_area(void)
{
	return rseq_area() ||
	       own_rseq_start(option_variable("GLIBC_TUNABLES"), option(rseq) != RSEQ_AUTO);
}

void caches_init(void)
{
	if (option(rseq) == RSEQ_OFF || !rseq_usable() || !fence_register() || !have_rseq_area())
		cache_mode = CACHE_FALLBACK;
	else if (option(rseq) == RSEQ_CPU || !cpu_has_mm_cid())
		cache_mode = CACHE_RSEQ_CPU;
	else
		cache_mode = CACHE_RSEQ_CID;
}

void cache_detach_thread(void)
{
	thread_state = DETACHED;
	cache_guess = &always_closed;
}

void caches_after_fork_in_child(void)
{
	caches_inherited = true;
	fallback_cache = NULL;
	cache_detach_thread();
}

/*
 * Free blocks lie in pages that the child shares with its parent, and using one copies its page.
 * This waits for the first call, which a child that execs may never make.
 */
static __cold void disown_inherited(void)
{
	if (os_in_hook || !__atomic_exchange_n(&caches_inherited, false, __ATOMIC_RELAXED))
		return;
	caches_drain(false);
	bins_shun_inherited_runs();
}

static __noinline void attach_thread(void)
{
	struct rseq_area *area = rseq_area();

	process_note_thread();
	if (unlikely(READ_ONCE(caches_inherited)))
		disown_inherited();
	if (process_thread_lost_rseq())
		return;
	if (cache_mode == CACHE_FALLBACK)
		thread_state = NEVER_ATTACHED;
	else if (!area)
		area = own_rseq_register();
	if (cache_mode == CACHE_FALLBACK || !area)
		return;
	/* Pairs with the barrier in caches_fence(): it sees this thread, or we see the cache closed. */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	thread_state = ATTACHED;
}

struct cache *cache_of_thread(void)
{
	struct rseq_area *area = thread_state == ATTACHED ? rseq_area() : NULL;
	unsigned int mm_cid, cpu;
	struct cache *cache;

	if (!area)
		return NULL;
	mm_cid = READ_ONCE(area->mm_cid);
	cpu = READ_ONCE(area->cpu_id) % (unsigned int)MAX_CPUS;
	cache = cache_get(cache_mode == CACHE_RSEQ_CID ? mm_cid : cpu);
	if (cache) {
		cache_set_key(cache, CACHE_KEY(mm_cid, cpu));
		cache_guess = cache;
	}
	return cache;
}

static struct cache *lock_fallback_cache(void)
{
	unsigned int first = process_never_threaded() ? 0 : current_cpu() * FALLBACK_WAYS;

	for (unsigned int way = 0; way < FALLBACK_WAYS; way++) {
		struct cache *cache = cache_get((first + way) % MAX_CPUS);

		if (cache && cache_trylock(cache))
			return fallback_cache = cache;
	}
	return NULL;
}

/* NULL if the block must go straight to or from its bin. */
static __always_inline struct cache *enter(unsigned int class, bool locked)
{
	if (unlikely(thread_state == DETACHED))
		attach_thread();
	if (!option(cache) || class_size(class) > option(cache_max_size))
		return NULL;
	return locked ? lock_fallback_cache() : cache_of_thread();
}

static __always_inline size_t pop_batch(struct cache *cache, bool locked, unsigned int class,
					void **blocks, size_t count)
{
	return locked ? locked_pop_batch(cache, class, blocks, count) :
			rseq_pop_batch(class, blocks, count);
}

static __always_inline bool push(struct cache *cache, bool locked, unsigned int class, void *block)
{
	return locked ? locked_push(cache, class, block) : rseq_push(class, block);
}

void free_to_arenas(unsigned int class, void **blocks, size_t count)
{
	if (likely(!class_is_medium(class))) {
		bin_free(class, blocks, count);
		return;
	}
	for (size_t i = 0; i < count; i++)
		blocks[i] = run_of(blocks[i]);
	runs_free((struct run **)blocks, count);
}

static size_t flush(struct cache *cache, bool locked, unsigned int class, size_t count)
{
	void *blocks[BATCH_MAX];

	count = pop_batch(cache, locked, class, blocks, min_size(count, BATCH_MAX));
	free_to_arenas(class, blocks, count);
	counter_add_racy(cache->flushes, 1);
	return count;
}

/* A busy CPU sheds what a cut in capacity left over, and so needs no fence. */
static __noinline void flush_excess(struct cache *cache, bool locked)
{
	WRITE_ONCE(cache->overfull, false);
	for_each_stack(class) {
		size_t excess = stack_excess(&cache->stacks[class]), flushed;

		while (excess && (flushed = flush(cache, locked, class, excess)))
			excess -= flushed;
	}
}

static void adapt_to_miss(struct cache *cache, bool locked, unsigned int class, bool overflow)
{
	size_t wanted = capacity_wanted(cache, class, overflow), budget = capacity_budget();

	/* Taking the lock also opens a cache that is closed for no reason. */
	if ((capacity_of(&cache->stacks[class]) != wanted || READ_ONCE(cache->capacity) > budget ||
	     !cache_is_open(cache)) &&
	    (locked || cache_trylock(cache))) {
		capacity_adapt(cache, class, wanted, budget);
		if (!locked)
			cache_unlock(cache);
	}
	if (unlikely(READ_ONCE(cache->overfull)))
		flush_excess(cache, locked);
}

/* Not inlined, so that its array and that of a flush are never on the thread's stack at once. */
static __noinline void *refill_from_bin(struct cache *cache, bool locked, unsigned int class)
{
	void *blocks[BATCH_MAX];
	size_t count = cache_is_open(cache) ? capacity_refill(cache, class) : 1, spare;

	count = bin_alloc(arena_choose(), class, cache->id, blocks, count);
	if (!count)
		return NULL;
	spare = count - 1;
	if (spare)
		spare -= locked ? locked_push_batch(cache, class, blocks + 1, spare) :
				  rseq_push_batch(class, blocks + 1, spare);
	if (unlikely(spare))
		free_to_arenas(class, blocks + 1, spare);
	return blocks[0];
}

static __noinline void *refill(struct cache *cache, bool locked, unsigned int class)
{
	adapt_to_miss(cache, locked, class, false);
	counter_add_racy(cache->refills, 1);
	return class_is_medium(class) ? NULL : refill_from_bin(cache, locked, class);
}

static __always_inline void *alloc_from_cache(unsigned int class, bool locked)
{
	struct cache *cache = enter(class, locked);
	void *block;

	if (unlikely(!cache))
		return !class_is_medium(class) && bin_alloc(arena_choose(), class, 0, &block, 1) ?
			       block :
			       NULL;
	if (!(locked ? locked_pop(cache, class, &block) : rseq_pop(class, &block)))
		block = refill(cache, locked, class);
	if (locked)
		cache_unlock(cache);
	return block;
}

void *cache_alloc(unsigned int class)
{
	return cache_mode == CACHE_FALLBACK ? alloc_from_cache(class, true) :
					      alloc_from_cache(class, false);
}

static __noinline bool make_room_and_push(struct cache *cache, bool locked, unsigned int class,
					  void *block)
{
	struct stack *stack = &cache->stacks[class];

	adapt_to_miss(cache, locked, class, true);
	if (stack_depth(stack) && stack_depth(stack) >= capacity_of(stack))
		flush(cache, locked, class, stack_depth(stack) - capacity_of(stack) / 2);
	return push(cache, locked, class, block);
}

static __always_inline void free_to_cache(unsigned int class, void *block, bool locked)
{
	struct cache *cache = enter(class, locked);
	bool pushed = cache && (push(cache, locked, class, block) ||
				make_room_and_push(cache, locked, class, block));

	if (cache && locked)
		cache_unlock(cache);
	if (!pushed)
		free_to_arenas(class, &block, 1);
}

void cache_free(unsigned int class, void *block)
{
	if (cache_mode == CACHE_FALLBACK)
		free_to_cache(class, block, true);
	else
		free_to_cache(class, block, false);
}
