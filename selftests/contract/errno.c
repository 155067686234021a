// SPDX-License-Identifier: GPL-2.0
/* errno is zero when main() starts, and free() never changes it. */
#include "load.h"
#include "process.h"

TEST(zero_at_start)
{
	check_eq(errno, 0);
}

TEST(zero_after_a_bad_option, .conf = "no_such_option:1")
{
	check_eq(errno, 0);
}

static void free_and_watch(void *head)
{
	while (head) {
		void *next = *(void **)head;

		errno = EDOM;
		free(head);
		check_eq(errno, EDOM);
		head = next;
	}
}

static void *contend(void *arg)
{
	double end = now() + 0.4;

	while (now() < end)
		free_and_watch(list_mixed(MiB));
	return arg;
}

TEST(kept_while_waiting_for_a_lock)
{
	run_threads(16, contend);
}

/* madvise fails this way on locked pages, munmap at vm.max_map_count. */
TEST(kept_when_the_kernel_refuses)
{
	void *head = list_grow(list_mixed(64 * MiB), 64 * MiB, 32 * MiB);

	refuse_call(SYS_madvise, EINVAL);
	for (int i = 0; i < 100; i++)
		free_and_watch(memset(xmalloc(8 * MiB), 0, sizeof(void *)));
	refuse_call(SYS_munmap, ENOMEM);
	free_and_watch(head);
	contend(NULL);
}
