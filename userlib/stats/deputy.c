// SPDX-License-Identifier: MIT
/*
 * The deputy is a child like posix_spawn()'s: it shares the memory, and has a copy of the
 * descriptor table. It is not a thread, so a program with one thread still has one. It sends no
 * SIGCHLD, which also hides it from wait().
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/os.h"
#include "base/syscall.h"
#include "stats/deputy.h"

/* Several times what taking statistics needs, and a multiple of every page size. */
#define DEPUTY_STACK_BYTES (128 * KiB)

/* libc's clone(), by the name that sanitizers and other preloads do not replace. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

struct errand {
	void (*job)(void *context);
	void *context;
	bool done;
};

static int deputy_main(void *argument)
{
	struct errand *errand = argument;

	/* Our copies would keep open what other threads close meanwhile. Warnings need stderr. */
	raw_syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
	errand->job(errand->context);
	errand->done = true;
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
static void run_in_child(struct errand *errand, char *stack_top)
{
	u64 all = ~0UL, before;
	int pid;

	if (raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all)))
		return;
	pid = __clone(deputy_main, stack_top, CLONE_VM | CLONE_VFORK, errand);
	if (pid > 0)
		raw_syscall(SYS_wait4, pid, NULL, __WCLONE, NULL);
	raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof(before));
}

bool deputy_run(void (*job)(void *context), void *context)
{
	struct errand errand = { .job = job, .context = context };
	char *stack = children_share_pid_namespace() ? os_map(DEPUTY_STACK_BYTES) : NULL;

	if (!stack)
		return false;
	run_in_child(&errand, stack + DEPUTY_STACK_BYTES);
	os_unmap(stack, DEPUTY_STACK_BYTES);
	return errand.done;
}
