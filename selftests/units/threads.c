// SPDX-License-Identifier: GPL-2.0
/* A drain skips its fence unless the process is known to have threads, so none may go unnoticed. */
#include "base/process.h"
#include "load.h"

static void *do_nothing(void *arg)
{
	return arg;
}

static void *be_noted_after_vfork(void *arg)
{
	pid_t pid;

	process_before_vfork();
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	pid = vfork();
	if (!pid) {
		process_note_thread();
		_exit(KSFT_PASS);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	reap(pid);
	process_note_thread();
	return arg;
}

TEST(a_vfork_child_does_not_answer_for_its_parent_thread)
{
	pid_t pid;

	run_threads(1, do_nothing);
	check(process_threaded(), "a thread went unnoticed");
	pid = fork();
	if (!pid) {
		process_note_thread();
		check(!process_threaded(), "the child of a fork has one thread");
		run_threads(1, be_noted_after_vfork);
		check(process_threaded(), "the child's thread went unnoticed");
		_exit(KSFT_PASS);
	}
	reap(pid);
}
