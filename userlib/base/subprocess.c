// SPDX-License-Identifier: MIT
/*
 * The child is not a thread, so a program with one thread still has one. It sends no SIGCHLD, which
 * also hides it from wait().
 */
#include <signal.h>
#include <sys/wait.h>

#include "base/os.h"
#include "base/subprocess.h"
#include "base/syscall.h"

/* Several times what taking statistics needs, and a multiple of every page size. */
#define STACK_BYTES (128 * KiB)

/* libc's clone(), by the name that sanitizers and other preloads do not replace. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

struct task {
	void (*job)(void *context);
	void *context;
};

static int child_main(void *argument)
{
	const struct task *task = argument;

	task->job(task->context);
	return 0;
}

/*
 * After unshare(CLONE_NEWPID) the next child becomes the new namespace's init, and once that has
 * ended the program can fork no more. Without /proc there is no telling.
 */
static bool children_share_pid_namespace(void)
{
	char own[32] = "", childrens[32] = "";

	return raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid", own, sizeof(own)) >
		       0 &&
	       raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/ns/pid_for_children",
			   childrens, sizeof(childrens)) > 0 &&
	       !memcmp(own, childrens, sizeof(own));
}

/* The child inherits the blocked signals, so none of the program's handlers runs in it. */
bool subprocess_run(void (*job)(void *context), void *context, bool share_memory)
{
	char *stack = children_share_pid_namespace() ? os_map(STACK_BYTES) : NULL;
	struct task task = { job, context };
	u64 all = ~0UL, before;
	int pid, status = -1;

	if (!stack)
		return false;
	if (!raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all))) {
		pid = __clone(child_main, stack + STACK_BYTES,
			      CLONE_VFORK | (share_memory ? CLONE_VM : 0), &task);
		if (pid > 0)
			raw_syscall(SYS_wait4, pid, &status, __WCLONE, NULL);
		raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
	}
	os_unmap(stack, STACK_BYTES);
	return !status;
}
