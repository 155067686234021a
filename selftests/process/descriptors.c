// SPDX-License-Identifier: GPL-2.0
/* File descriptors belong to the program: the allocator holds none, and touches none of its. */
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

TEST(none_held, .before_exec = close_all)
{
	keep_a_thread();
	busy_spell();
	check_eq(first_open(), -1);
}

/* A descriptor that the helper opened in a shared table would be in ours too. */
TEST(the_helper_has_a_table_of_its_own, .before_exec = close_all, .one_mode = true)
{
	char path[64], target[64] = "";
	int ends[2];

	check(!pipe2(ends, O_NONBLOCK), "pipe: %m");
	keep_a_thread();
	snprintf(path, sizeof(path), "/proc/self/task/%d/fd/0", helper_tid());
	if (syscall(SYS_close_range, 4096, 4096, 0))
		skip("close_range: %m");
	check(readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "/proc/"),
	      "its first descriptor is \"%s\"", target);
	close(ends[1]);
	check(!read(ends[0], target, 1), "the pipe is still held open: %m");
}

TEST(nothing_is_opened_while_running, .one_mode = true)
{
	const int call = SYS_openat;

	keep_a_thread();
	filter_calls(&call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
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
