// SPDX-License-Identifier: GPL-2.0
/*
 * MPI and RDMA libraries keep buffers pinned past free(), and learn that pages have gone by hooking
 * libc's munmap(), madvise() and mremap(). Their hooks take locks, allocate and free.
 */
#include <pcmalloc.h>
#include <stdarg.h>

#include "load.h"

#define QUICK_DECAY "dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms"
#define MAX_PINS 32768

/* Held by the hook, and by threads while they allocate. */
static pthread_mutex_t hook_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static uintptr_t pins[MAX_PINS]; /* pages that were written, and of which no hook has heard */
static size_t nr_pins, nr_calls;
static bool hook_allocates;
static void *(*first_thread)(void *); /* which the next hook runs */

static void allocate_in_hook(void)
{
	static const size_t sizes[] = { 24, 3000, 70 * KiB, 600 * KiB, 5 * MiB, 40 * MiB };
	static char *kept[ARRAY_SIZE(sizes)];
	static bool nested;
	size_t turn = nr_calls % ARRAY_SIZE(sizes);
	char *block;

	if (nested)
		return;
	nested = true;
	block = xmalloc(sizes[turn]);
	block[0] = block[sizes[turn] - 1] = 'h';
	check(!kept[turn] || (kept[turn][0] == 'h' && kept[turn][sizes[turn] - 1] == 'h'),
	      "a block of %zu bytes that the hook took has changed", sizes[turn]);
	free(kept[turn]);
	kept[turn] = block;
	nested = false;
}

static void pages_go(void *start, size_t size)
{
	if (READ_ONCE(first_thread))
		run_threads(1, __atomic_exchange_n(&first_thread, NULL, __ATOMIC_RELAXED));
	pthread_mutex_lock(&hook_lock);
	nr_calls++;
	for (size_t i = nr_pins; i--;)
		if (pins[i] - (uintptr_t)start < size)
			pins[i] = pins[--nr_pins];
	if (READ_ONCE(hook_allocates))
		allocate_in_hook();
	pthread_mutex_unlock(&hook_lock);
}

int munmap(void *start, size_t size)
{
	pages_go(start, size);
	return (int)syscall(SYS_munmap, start, size);
}

int madvise(void *start, size_t size, int advice)
{
	if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE)
		pages_go(start, size);
	return (int)syscall(SYS_madvise, start, size, advice);
}

void *mremap(void *start, size_t size, size_t new_size, int flags, ...)
{
	void *target = NULL;
	va_list rest;

	va_start(rest, flags);
	if (flags & MREMAP_FIXED)
		target = va_arg(rest, void *);
	va_end(rest);
	pages_go(start, size);
	return (void *)syscall(SYS_mremap, start, size, new_size, flags, target);
}

static void *new_pinned(size_t size)
{
	char *block = memset(xmalloc(size), 1, size);

	pthread_mutex_lock(&hook_lock);
	for (size_t offset = 0; offset < size; offset += getpagesize()) {
		check(nr_pins < MAX_PINS, "too many pins");
		pins[nr_pins++] = round_down((uintptr_t)block + offset, getpagesize());
	}
	pthread_mutex_unlock(&hook_lock);
	return block;
}

static void check_pins_are_resident(const char *after)
{
	unsigned char resident;

	pthread_mutex_lock(&hook_lock);
	for (size_t i = 0; i < nr_pins; i++)
		check(!mincore((void *)pins[i], 1, &resident) && resident & 1,
		      "after %s, page %#lx is gone and no hook was told", after, pins[i]);
	pthread_mutex_unlock(&hook_lock);
}

/* Some survive, so that pages go from runs that are still in use too. */
static void pin_and_free(size_t size, size_t total)
{
	static void *blocks[8192];
	size_t count = total / size;

	for (size_t i = 0; i < count; i++)
		blocks[i] = new_pinned(size);
	for (size_t i = 0; i < count; i++)
		if (i % 64 != 63)
			free(blocks[i]);
	check_pins_are_resident("free");
}

TEST(see_what_free_and_trim_take)
{
	static const size_t sizes[] = { 2 * KiB, 100 * KiB, MiB, 12 * MiB, 40 * MiB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t before = nr_calls;

		pin_and_free(sizes[i], sizes[i] < MiB ? 8 * MiB : 48 * MiB);
		malloc_trim(0);
		check_pins_are_resident("malloc_trim");
		check(nr_calls > before, "no hook was called for blocks of %zu bytes", sizes[i]);
		nr_pins = 0;
	}
}

TEST(see_what_realloc_moves_and_cuts, .one_mode = true)
{
	for (size_t size = MiB; size <= 64 * MiB; size *= 4) {
		void *block = new_pinned(size), *neighbour = xmalloc(size);

		block = realloc(block, 3 * size);
		check_pins_are_resident("growth");
		free(block);
		nr_pins = 0;
		block = realloc(new_pinned(size), size / 3);
		check_pins_are_resident("shrinking");
		free(block);
		free(neighbour);
		nr_pins = 0;
	}
	check(nr_calls, "no hook was called");
}

static u64 figure(const char *name)
{
	u64 value;

	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

TEST(see_what_the_helper_takes, .conf = QUICK_DECAY, .one_mode = true)
{
	keep_a_thread();
	pin_and_free(MiB, 2 * MiB);
	await(figure("bytes.dirty") + figure("bytes.lazy") < 256 * KiB);
	check_pins_are_resident("decay");
	check(nr_calls, "no hook was called");
}

/* Such a page is still resident, but the kernel may take it at any time. */
TEST(see_what_is_freed_lazily, .conf = QUICK_DECAY ",lazy_decay:1h,dirty_ratio:1000",
     .one_mode = true)
{
	keep_a_thread();
	xmalloc(4 * MiB);
	pin_and_free(MiB, 2 * MiB);
	await(figure("bytes.lazy") >= MiB);
	await(READ_ONCE(nr_pins) * getpagesize() <= MiB + 64 * KiB);
}

static void give_pages_back(void)
{
	list_free(list_mixed(3 * MiB));
	free(realloc(realloc(xmalloc(3 * MiB), 50 * MiB), 33 * MiB));
	churn(2000);
}

static void *work(void *holds_the_lock)
{
	while (running()) {
		if (holds_the_lock)
			pthread_mutex_lock(&hook_lock);
		give_pages_back();
		if (holds_the_lock)
			pthread_mutex_unlock(&hook_lock);
		malloc_trim(0);
	}
	return NULL;
}

TEST(may_allocate_and_free, .timeout = 20)
{
	hook_allocates = true;
	for (int round = 0; round < 10; round++) {
		give_pages_back();
		malloc_trim(0);
	}
	check(nr_calls >= 10, "the hook was called %zu times", nr_calls);
}

static void *kept_by_thread[64];

static void *purge_and_allocate(void *arg)
{
	list_free(list_grow(NULL, 24 * MiB, 3 * MiB));
	for (size_t i = 0; i < ARRAY_SIZE(kept_by_thread); i++)
		kept_by_thread[i] = memset(xmalloc(384 * KiB), 7, 384 * KiB);
	return arg;
}

/* The locks that are held across the hook were taken while there was no other thread. */
TEST(may_start_the_first_thread)
{
	void *buffer = memset(xmalloc(8 * MiB), 1, 8 * MiB);

	xmalloc(100000);
	WRITE_ONCE(first_thread, purge_and_allocate);
	free(opaque(buffer));
	malloc_trim(0);
	for (size_t i = 0; i < ARRAY_SIZE(kept_by_thread); i++)
		check(kept_by_thread[i] && filled_with(kept_by_thread[i], 7, 384 * KiB),
		      "live block %zu lost its contents", i);
}

static void work_in_threads(void)
{
	pthread_t threads[3];

	WRITE_ONCE(hook_allocates, true);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(work, (void *)(i % 2));
	await(READ_ONCE(nr_calls) >= 300);
	usleep(300000);
	stop_threads(threads, ARRAY_SIZE(threads));
}

TEST(may_wait_for_a_thread_that_allocates, .conf = QUICK_DECAY, .timeout = 30)
{
	work_in_threads();
}

/* Here an allocation of the lock's holder must purge, while another purger needs the lock. */
TEST(also_near_the_limit, .conf = "limit:16M", .one_mode = true)
{
	work_in_threads();
}
