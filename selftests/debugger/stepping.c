// SPDX-License-Identifier: GPL-2.0
/*
 * A debugger that steps by instruction, or keeps a watchpoint in software, interrupts every
 * restartable sequence at its first instruction. malloc and free must get through all the same.
 */
#include <sys/ptrace.h>

#include "load.h"

/* Several times what the calls below take. */
#define STEPS_MAX 400000

static void allocate_and_free(void)
{
	static const size_t sizes[] = { 64, 64, 5000, 100000 };
	void *blocks[ARRAY_SIZE(sizes)];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		blocks[i] = xmalloc(sizes[i]);
	check(blocks[0] != blocks[1], "a block was handed out twice");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		free(blocks[i]);
}

TEST(stepping_gets_past_malloc_and_free)
{
	pid_t pid = fork();
	long steps = 0;
	int status;

	if (!pid) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			skip("ptrace: %m");
		allocate_and_free();
		raise(SIGSTOP);
		allocate_and_free();
		_exit(KSFT_PASS);
	}
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		check(++steps < STEPS_MAX, "no progress in %d steps", STEPS_MAX);
		check(!ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL), "ptrace: %m");
	}
	check(WIFEXITED(status), "wait status %#x", status);
	test_finish(WEXITSTATUS(status), "%ld steps", steps);
}
