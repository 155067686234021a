// SPDX-License-Identifier: GPL-2.0
/* The prefixed library serves its own names, and leaves malloc to glibc. */
#include <pcmalloc.h>

#include "shadow.h"

static size_t held_by_pcmalloc(void)
{
	u64 bytes;

	check_eq(pcmalloc_ctl("bytes.allocated", &bytes, NULL), 0);
	return bytes;
}

TEST(each_allocator_keeps_its_own_blocks)
{
	size_t ours = held_by_pcmalloc(), theirs = mallinfo2().uordblks;
	void *block = pcmalloc_malloc(64 * KiB);

	check_eq(held_by_pcmalloc(), ours + 64 * KiB);
	check_eq(mallinfo2().uordblks, theirs);
	pcmalloc_free(block);
	block = xmalloc(64 * KiB);
	check_eq(held_by_pcmalloc(), ours);
	check(mallinfo2().uordblks >= theirs + 64 * KiB, "glibc did not serve malloc");
	free(block);
}

static void *use_glibc(void *arg __maybe_unused)
{
	while (running())
		churn(1000);
	return NULL;
}

TEST(both_work_at_once)
{
	pthread_t thread = spawn(use_glibc, NULL);

	shadow_run_shared(3, 5000);
	stop_threads(&thread, 1);
}

TEST(both_use_the_data_segment, .conf = "dss:on")
{
	static struct shadow shadow;
	void *list = NULL;

	for (int round = 0; round < 10; round++) {
		list = list_grow(list, MiB, 1000);
		shadow_run(&shadow, new_seed(), 500);
		churn(2000);
		malloc_trim(0);
	}
	check((uintptr_t)pcmalloc_malloc(100) < (uintptr_t)sbrk(0), "dss has no effect");
	list_free(list);
	shadow_clear(&shadow);
}
