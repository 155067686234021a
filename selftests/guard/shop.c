// SPDX-License-Identifier: GPL-2.0
/* shop overflow|dangling: a service that has this bug in one request of a thousand. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ONE_IN 1000
#define SESSIONS 512

static __attribute__((noinline)) void take_name(bool buggy)
{
	volatile char *name = malloc(32); /* overflow: allocated */

	name[31 + buggy] = '\0'; /* overflow: accessed */
	free((char *)name);
}

static __attribute__((noinline)) long take_order(bool buggy)
{
	volatile long *volatile order = calloc(6, sizeof(long)); /* dangling: allocated */
	long total = order[2];

	free((long *)order); /* dangling: freed */
	if (buggy)
		total = order[2]; /* dangling: accessed */
	return total;
}

int main(int argc, char **argv)
{
	static void *sessions[SESSIONS];
	bool overflow = argc > 1 && !strcmp(argv[1], "overflow");

	alarm(120);
	for (unsigned long request = 1;; request++) {
		bool buggy = request % ONE_IN == 0;
		void *buffer = malloc(4096);

		free(sessions[request % SESSIONS]);
		sessions[request % SESSIONS] = malloc(100 + request % 200);
		take_name(buggy && overflow);
		take_order(buggy && !overflow);
		free(buffer);
		if (request == 10 * ONE_IN && write(STDOUT_FILENO, "ready\n", 6) < 0)
			return EXIT_FAILURE;
		if (request % 64 == 0)
			usleep(100);
	}
}
