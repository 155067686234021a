// SPDX-License-Identifier: GPL-2.0
/* Leaks 8 MiB; with an argument, reads a freed block. Tests find the lines by their comments. */
#include <stdlib.h>

static void *volatile kept;

static inline __attribute__((always_inline)) void *make_record(size_t size)
{
	return malloc(size); /* inlined */
}

static __attribute__((noinline)) void leak_records(void)
{
	for (int i = 0; i < 128; i++)
		kept = make_record(65536); /* leak */
}

static __attribute__((noinline)) int read_freed(void)
{
	volatile char *volatile record = make_record(48); /* allocated */

	free((void *)record); /* freed */
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
	return record[16]; /* accessed */
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1)
		return read_freed() + 1;
	leak_records(); /* caller */
	return 0;
}
