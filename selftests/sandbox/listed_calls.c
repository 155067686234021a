// SPDX-License-Identifier: GPL-2.0
/* The library lives under filters that kill for any call outside rows of docs/sandboxes.md. */
#include <pcmalloc.h>

#include "load.h"
#include "process.h"
#include "rows.h"

#define QUICK "dirty_decay:20ms,lazy_decay:20ms,cache_sweep:20ms"

/* The tests' own: to sleep, to give their verdict, and libc's for its first thread. */
static const int own[] = { SYS_clock_nanosleep, SYS_write, SYS_exit_group, SYS_rt_sigaction };

/* Allows the rows that start with any of these words; the list ends in NULL. */
static void confine_to(const char *const *rows)
{
	int calls[listed_count + ARRAY_SIZE(own)];
	size_t count = ARRAY_SIZE(own);

	memcpy(calls, own, sizeof(own));
	for (; *rows; rows++) {
		size_t before = count;

		for (size_t i = 0; i < listed_count; i++)
			if (!strncmp(listed[i].when, *rows, strlen(*rows)))
				calls[count++] = listed[i].call;
		check(count > before, "no row starts with \"%s\"", *rows);
	}
	filter_calls_unseen(calls, count, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

#define confine(...) confine_to((const char *const[]){ __VA_ARGS__, NULL })

static void work(void)
{
	void *block = NULL;

	busy_thread(NULL);
	for (size_t size = MiB; size <= 128 * MiB; size *= 2)
		block = opaque(realloc(block, size));
	free(block);
	free(opaque(calloc(1, MiB)));
	usleep(100000);
	malloc_trim(0);
}

TEST(allocation_beside_the_helper, .conf = QUICK)
{
	keep_a_thread();
	check(helper_tid(), "there is no helper");
	confine("In malloc", "In the helper thread", "Following the cgroup");
	work();
	usleep(600000);
	_exit(KSFT_PASS);
}

/* Before the constructors, a filter looks to the library like one from before exec. */
BEFORE_CONSTRUCTORS(test)
{
	if (!strcmp(test, "from_start_up_to_the_last_thread"))
		confine("In malloc", "At start-up", "Creating the first", "In the helper thread",
			"Following the cgroup", "Ending the last");
}

TEST(from_start_up_to_the_last_thread, .conf = QUICK)
{
	run_threads(4, busy_thread);
	run_threads(1, busy_thread);
	work();
	_exit(KSFT_PASS);
}

TEST(near_a_limit, .conf = "limit:8M")
{
	confine("In malloc");
	work();
	_exit(KSFT_PASS);
}

TEST(statistics)
{
	struct pcmalloc_stats stats;

	confine("In malloc", "Statistics");
	list_mixed(MiB);
	pcmalloc_stats_get(&stats, sizeof(stats));
	check(stats.resident >= MiB, "%lu bytes are resident", stats.resident);
	_exit(KSFT_PASS);
}
