// SPDX-License-Identifier: GPL-2.0
/* The mutex, its order, and fork() while another thread holds one. */
#include "cache/cache.h"
#include "fixture.h"
#include "pcmalloc.h"
#include "shadow.h"

#define THREADS 8
#define ROUNDS 50000

static struct lock mutex;
static volatile long counter;

static void *count(void *arg)
{
	for (int i = 0; i < ROUNDS; i++) {
		long seen;

		lock(&mutex, RANK_BIN);
		seen = counter;
		if (i % 500 == 0)
			sched_yield();
		counter = seen + 1;
		unlock(&mutex, RANK_BIN);
	}
	return arg;
}

TEST(excludes_and_wakes)
{
	run_threads(THREADS, count);
	check_eq(counter, THREADS * ROUNDS);
}

static void lock_backwards(void)
{
	static struct lock other;

	lock(&mutex, RANK_PAGES);
	lock(&other, RANK_BIN);
}

TEST(wrong_order_aborts)
{
	check_aborts(lock_backwards, "lock order");
}

static pthread_barrier_t step;
static struct shadow shadow;

/* Takes a lock as lock() would, but uncounted, so that one thread can hold several of a rank. */
static void hold(struct lock *held, bool take)
{
	if (take)
		check_eq(lock_attempt(held, RANK_CACHE), LOCK_TAKEN);
	else
		WRITE_ONCE(held->word, 0);
}

static void hold_caches(bool take)
{
	for_each_cache(cache)
		hold(&cache->lock, take);
}

/* A holder may be in the middle of changing a list, so these leave rubbish there. */
static void hold_bins(bool take)
{
	static struct bin saved[NR_CLASSES];

	for_each_class(class) {
		struct bin *bin = &arena_table->arenas[0]->bins[class];

		if (!take) {
			*bin = saved[class];
			continue;
		}
		saved[class] = *bin;
		hold(&bin->lock, true);
		memset(bin->lists, 0x55, sizeof(bin->lists));
		memset(bin->owners, 0x55, sizeof(bin->owners));
	}
}

static void hold_page_heap(bool take)
{
	struct page_heap *heap = &arena_table->arenas[0]->pages;
	static struct page_heap saved;

	if (!take) {
		*heap = saved;
		return;
	}
	saved = *heap;
	hold(&heap->purge_lock, true);
	hold(&heap->grow_lock, true);
	hold(&heap->lock, true);
	memset(&heap->by_age, 0x55, sizeof(heap->by_age));
	memset(&heap->counts, 0x55, sizeof(heap->counts));
	memset(&heap->resident, 0x55, sizeof(heap->resident));
	memset(&heap->clean, 0x55, sizeof(heap->clean));
}

static void *hold_across_fork(void *holder)
{
	((void (*)(bool))holder)(true);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	((void (*)(bool))holder)(false);
	return NULL;
}

static void carry_on(void)
{
	shadow_run(&shadow, new_seed(), 5000);
	shadow_clear(&shadow);
	pcmalloc_trim();
	check_eq(chunk_mapped_bytes, 0);
	shadow_run_shared(2, 2000);
}

static void fork_while(void (*holder)(bool take))
{
	pthread_t thread;
	pid_t pid;

	become_threaded();
	shadow_run(&shadow, new_seed(), 5000);
	pthread_barrier_init(&step, NULL, 2);
	thread = spawn(hold_across_fork, holder);
	pthread_barrier_wait(&step);
	pid = fork();
	if (!pid) {
		carry_on();
		_exit(0);
	}
	pthread_barrier_wait(&step);
	pthread_join(thread, NULL);
	carry_on();
	reap(pid);
}

#define UNDISTURBED "arenas:1,purge_thread:off"

TEST(fork_while_caches_are_held, .conf = UNDISTURBED)
{
	fork_while(hold_caches);
}

TEST(fork_while_fallback_caches_are_held, .conf = UNDISTURBED ",rseq:off")
{
	fork_while(hold_caches);
}

TEST(fork_while_bins_are_held, .conf = UNDISTURBED)
{
	fork_while(hold_bins);
}

TEST(fork_while_the_page_heap_is_held, .conf = UNDISTURBED)
{
	fork_while(hold_page_heap);
}

static void hold_read_section(bool take)
{
	static struct rcu_section section;

	if (take)
		rcu_read_begin(&section);
	else
		rcu_read_end(&section);
}

TEST(fork_during_a_read_section)
{
	fork_while(hold_read_section);
}
