// SPDX-License-Identifier: GPL-2.0
/*
 * Single-steps malloc() and free() on a warm cache. The kernel restarts a critical section that is
 * stepped through, so the traced process gives up its rseq area, whose contents stay as they were.
 */
#include <dlfcn.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/user.h>

#include "base/report.h"
#include "load.h"
#include "process.h"

#define PAIR_LIMIT 53

#ifdef __x86_64__
static void freeze_rseq_area(void)
{
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	char saved[ORIGINAL_RSEQ_SIZE];

	memcpy(saved, area, sizeof(saved));
	check(!syscall(SYS_rseq, area, max_size(__rseq_size, ORIGINAL_RSEQ_SIZE),
		       RSEQ_FLAG_UNREGISTER, RSEQ_SIG),
	      "cannot unregister rseq: %m");
	memcpy(area, saved, sizeof(saved));
}

static void be_traced(size_t size)
{
	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		skip("ptrace: %m");
	freeze_rseq_area();
	for (int i = 0; i < 1000; i++)
		free(xmalloc(size));
	raise(SIGSTOP);
	free(xmalloc(size));
	_exit(0);
}

static struct user_regs_struct step(pid_t pid)
{
	struct user_regs_struct registers;
	int status;

	check(!ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL), "ptrace: %m");
	check(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status), "the child has ended");
	check(!ptrace(PTRACE_GETREGS, pid, NULL, &registers), "ptrace: %m");
	return registers;
}

/* A lock prefix, or an xchg with memory, which implies one. The child's code is also ours. */
static bool is_locked(const u8 *code)
{
	while (*code == 0x64 || *code == 0x66 || (*code & 0xf0) == 0x40)
		code++;
	return *code == 0xf0 || ((*code & 0xfe) == 0x86 && code[1] >> 6 != 3);
}

/* A call or a stack frame would lower the stack pointer; the final return raises it. */
static int count_instructions(pid_t pid, const char *name)
{
	uintptr_t entry = (uintptr_t)dlsym(RTLD_DEFAULT, name), stack;
	struct user_regs_struct registers;
	int count = 0;

	do
		registers = step(pid);
	while (registers.rip != entry);
	for (stack = registers.rsp; registers.rsp <= stack; registers = step(pid), count++) {
		check(registers.rsp == stack, "%s uses the stack after %d instructions", name,
		      count);
		check(!is_locked((u8 *)registers.rip), "instruction %d of %s is locked", count,
		      name);
	}
	return count;
}

static int trace_pair(size_t size)
{
	int in_malloc, in_free, status;
	pid_t pid;

	if (PCMALLOC_DEBUG)
		skip("a debug build has assertions on the fast paths");
	if (!__rseq_size)
		skip("libc has not registered rseq");
	pid = fork();
	if (!pid)
		be_traced(size);
	check_eq(waitpid(pid, &status, 0), pid);
	if (!WIFSTOPPED(status))
		_exit(WIFEXITED(status) ? WEXITSTATUS(status) : KSFT_FAIL);
	in_malloc = count_instructions(pid, "malloc");
	in_free = count_instructions(pid, "free");
	kill(pid, SIGKILL);
	note("%zu bytes: %d instructions in malloc, %d in free", size, in_malloc, in_free);
	return in_malloc + in_free;
}
#else
static int trace_pair(size_t size __maybe_unused)
{
	skip("only x86-64 code is decoded");
}
#endif

TEST(pair_of_64_bytes)
{
	check(trace_pair(64) <= PAIR_LIMIT, "more than %d instructions", PAIR_LIMIT);
}

TEST(pair_of_64_bytes_by_cpu, .conf = "rseq:cpu")
{
	check(trace_pair(64) <= PAIR_LIMIT, "more than %d instructions", PAIR_LIMIT);
}

TEST(pair_of_a_page)
{
	check(trace_pair(4096) <= PAIR_LIMIT, "more than %d instructions", PAIR_LIMIT);
}
