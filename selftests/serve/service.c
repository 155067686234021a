// SPDX-License-Identifier: GPL-2.0
/*
 * service [WORKERS [NAME]]
 *
 * It and each of its forked workers allocate and free all the time. On SIGUSR1 a process leaks
 * 32 MiB, and then prints "leaked". On SIGUSR2 it executes itself again.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/compiler.h"

static void *volatile last;

static __noinline void innocent(void)
{
	last = malloc(64 * KiB);
	free(last);
}

static __noinline void planted_leak(void)
{
	for (size_t leaked = 0; leaked < 32 * MiB; leaked += KiB)
		memset(last = malloc(KiB), 1, KiB);
}

int main(int argc, char **argv)
{
	const struct timespec pause = { .tv_nsec = 20000000 };
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGUSR2);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_IGN);
	if (argc > 2)
		prctl(PR_SET_NAME, argv[2]);
	for (long workers = argc > 1 ? strtol(argv[1], NULL, 10) : 0; workers > 0; workers--) {
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			break;
		}
	}
	for (;;) {
		int received = sigtimedwait(&signals, NULL, &pause);

		innocent();
		if (received == SIGUSR2)
			execl(argv[0], argv[0], NULL);
		if (received == SIGUSR1) {
			planted_leak();
			dprintf(STDOUT_FILENO, "leaked\n");
		}
	}
}
