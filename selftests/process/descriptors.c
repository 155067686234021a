// SPDX-License-Identifier: GPL-2.0
/* File descriptors belong to the program: the allocator holds none for good, and touches none of its. */
#include "load.h"
#include "process.h"

#define FIRST 3
#define COUNT 32

static void close_all(void)
{
	closefrom(FIRST);
}

static int first_open(void)
{
	for (int fd = FIRST; fd < 4096; fd++)
		if (fcntl(fd, F_GETFD) >= 0)
			return fd;
	return -1;
}

TEST(no_low_one_is_held_and_none_once_the_threads_have_ended, .before_exec = close_all)
{
	pthread_t thread = keep_a_thread();

	busy_spell();
	check(helper_tid(), "there is no helper");
	check(first_open() < 0 || first_open() >= 1000, "descriptor %d is held", first_open());
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	check_eq(first_open(), -1);
}

/* CRIU restores all threads with one table, whatever they had. */
TEST(the_helper_has_no_table_of_its_own, .before_exec = close_all, .one_mode = true)
{
	char path[64];

	keep_a_thread();
	check_eq(dup(STDOUT_FILENO), FIRST);
	check_eq(dup2(FIRST, 100), 100);
	snprintf(path, sizeof(path), "/proc/self/task/%d/fd/100", helper_tid());
	check(!faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW), "%s: %m", path);
}

TEST(nothing_is_opened_read_or_closed_under_a_filter, .one_mode = true)
{
	static const int calls[] = { SYS_openat, SYS_read, SYS_pread64, SYS_close };

	keep_a_thread();
	check(helper_tid(), "there is no helper");
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	for (double end = now() + 0.7; now() < end;)
		free(xmalloc(MiB));
	_exit(KSFT_PASS);
}

static void dump_nowhere(void)
{
	keep_a_thread();
	usleep(300000 * slowdown());
}

TEST(the_helper_can_still_warn, .one_mode = true,
     .conf = "profile:on,profile_interval:10ms,profile_prefix:/nonexistent/p")
{
	struct outcome outcome;

	capture(dump_nowhere, &outcome);
	check(strstr(outcome.output, "cannot write the heap profile"), "it printed \"%s\"",
	      outcome.output);
}

/* As a daemon does: close everything, then use the numbers again. */
TEST(numbers_reused, .before_exec = close_all)
{
	static const char text[] = "belongs to the program";
	int files[COUNT];

	keep_a_thread();
	busy_spell();
	close_all();
	for (int i = 0; i < COUNT; i++) {
		files[i] = memfd_create("data", 0);
		check_eq(pwrite(files[i], text, sizeof(text), 0), sizeof(text));
	}
	busy_spell();
	sleep(1);
	for (int i = 0; i < COUNT; i++) {
		char found[2 * sizeof(text)];

		check(read(files[i], found, sizeof(found)) == sizeof(text) && !strcmp(found, text),
		      "descriptor %d was read, written or closed", files[i]);
	}
}
