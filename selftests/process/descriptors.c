// SPDX-License-Identifier: GPL-2.0
/* File descriptors belong to the program: the allocator holds none, and touches none of its. */
#include "load.h"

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
	busy_spell();
	/* The purge thread may be in the middle of reading a file. */
	for (int tries = 0; first_open() >= 0; tries++) {
		check(tries < 100, "descriptor %d is held open", first_open());
		usleep(10000);
	}
}

/* As a daemon does: close everything, then use the numbers again. */
TEST(numbers_reused, .before_exec = close_all)
{
	static const char text[] = "belongs to the program";
	int files[COUNT];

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
