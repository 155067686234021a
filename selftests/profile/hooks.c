// SPDX-License-Identifier: GPL-2.0
#include <pcmalloc.h>

#include "load.h"

struct event {
	void *block;
	long size; /* FREED for a free */
};

#define FREED (-1)

static struct event events[8];
static size_t event_count, events_checked;

static void log_event(void *block, long size)
{
	events[event_count++ % ARRAY_SIZE(events)] = (struct event){ block, size };
	/* Neither may reach the program. */
	free(xmalloc(10));
	errno = EDOM;
}

static void log_alloc(void *block, size_t size, void *context)
{
	check(context == events, "wrong context");
	log_event(block, (long)size);
}

static void log_free(void *block, void *context __maybe_unused)
{
	log_event(block, FREED);
}

static const struct pcmalloc_hooks logger = { log_alloc, log_free, events };

static void expect_event(uintptr_t block, long size)
{
	const struct event *event = &events[events_checked++ % ARRAY_SIZE(events)];

	check(events_checked <= event_count, "no event for size %ld", size);
	check_eq(event->block, block);
	check_eq(event->size, size);
}

static void expect_life(void *block, long size)
{
	uintptr_t address = (uintptr_t)block;

	expect_event(address, size);
	free(block);
	expect_event(address, FREED);
	check_eq(event_count, events_checked);
}

static void call_everything(void)
{
	static const size_t sizes[] = { 1, 100, 5000, 200 * KiB, 20 * MiB };
	void *block;

	churn(10000);
	check_eq(pcmalloc_hooks_add(&logger), 0);
	errno = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i];

		expect_life(malloc(size), size);
		expect_life(calloc(2, size), 2 * size);
		expect_life(realloc(opaque(NULL), size), size);
		expect_life(memalign(256, size), size);
		expect_life(valloc(size), size);
		check_eq(posix_memalign(&block, 64, size), 0);
		expect_life(block, size);

		for (size_t j = 0; j < ARRAY_SIZE(sizes); j++) {
			uintptr_t old = (uintptr_t)(block = malloc(size));

			expect_event(old, size);
			block = realloc(opaque(block), sizes[j]);
			expect_event(old, FREED);
			expect_life(block, sizes[j]);
		}
		block = pcmalloc_malloc(size);
		expect_event((uintptr_t)block, size);
		pcmalloc_free_sized(block, size);
		expect_event((uintptr_t)block, FREED);
	}
	check_eq(errno, 0);

	free(NULL);
	check(!malloc((size_t)opaque((void *)-4096)), "an impossible size was granted");
	check_eq(pcmalloc_hooks_remove(&logger), 0);
	churn(10000);
	check_eq(event_count, events_checked);
}

TEST(every_call_is_reported_once)
{
	call_everything();
}

TEST(hooks_and_sampling_combine, .conf = "profile:on,profile_rate:1")
{
	call_everything();
}

TEST(a_failed_realloc_reports_the_block_again)
{
	void *block = xmalloc(100);
	size_t usable = malloc_usable_size(block);

	check_eq(pcmalloc_hooks_add(&logger), 0);
	check(!realloc(opaque(block), (size_t)1 << 60), "an impossible size was granted");
	check_eq(errno, ENOMEM);
	expect_event((uintptr_t)block, FREED);
	expect_life(block, usable);
}

TEST(adding_and_removing_are_checked)
{
	static const struct pcmalloc_hooks empty[PCMALLOC_HOOKS_MAX];

	check_eq(pcmalloc_hooks_add(NULL), EINVAL);
	check_eq(pcmalloc_hooks_remove(NULL), ENOENT);
	check_eq(pcmalloc_hooks_remove(&logger), ENOENT);
	for (size_t i = 0; i < ARRAY_SIZE(empty); i++)
		check_eq(pcmalloc_hooks_add(&empty[i]), 0);
	check_eq(pcmalloc_hooks_add(&logger), ENOSPC);
	check_eq(pcmalloc_hooks_remove(&empty[1]), 0);
	check_eq(pcmalloc_hooks_add(&logger), 0);
	check_eq(pcmalloc_hooks_remove(&empty[0]), 0);
	expect_life(malloc(7), 7);
}

static __thread size_t seen;

static void count_alloc(void *block __maybe_unused, size_t size __maybe_unused, void *owner)
{
	seen += owner == &seen;
}

static void count_free(void *block, void *owner)
{
	count_alloc(block, 0, owner);
}

/* One thread's removal must not reopen the fast path while another's hooks are in. */
static void *add_use_remove(void *index)
{
	static struct pcmalloc_hooks all[PCMALLOC_HOOKS_MAX];
	struct pcmalloc_hooks *hooks = &all[(uintptr_t)index];

	*hooks = (struct pcmalloc_hooks){ count_alloc, count_free, &seen };
	for (size_t round = 1; round <= 300000; round++) {
		check_eq(pcmalloc_hooks_add(hooks), 0);
		free(xmalloc(32));
		check_eq(pcmalloc_hooks_remove(hooks), 0);
		check_eq(seen, 2 * round);
	}
	return NULL;
}

TEST(threads_add_and_remove_at_once)
{
	run_threads(2, add_use_remove);
}
