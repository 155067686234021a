// SPDX-License-Identifier: GPL-2.0
/* The helper thread takes no signal meant for the program, and leaves masks and handlers alone. */
#include "load.h"
#include "process.h"

TEST(takes_no_signal)
{
	const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGRTMIN };
	const struct timespec patience = { .tv_sec = 5 };
	sigset_t set;

	keep_a_thread();
	check(helper_tid(), "there is no helper");
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&set, signals[i]);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		kill(getpid(), signals[i]);
		usleep(20000);
		check_eq(sigtimedwait(&set, NULL, &patience), signals[i]);
	}
}

static void block_only_sigusr1(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_SETMASK, &set, NULL);
}

static void *check_signal_state(void *arg)
{
	sigset_t mask;

	busy_thread(NULL);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		struct sigaction action;

		if (sigaction(signal, NULL, &action))
			continue;
		check(sigismember(&mask, signal) == (signal == SIGUSR1),
		      "the mask changed for signal %d", signal);
		check(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN,
		      "signal %d has gained a handler", signal);
	}
	return arg;
}

TEST(leaves_signal_state_alone, .before_exec = block_only_sigusr1)
{
	run_threads(4, check_signal_state);
	check_signal_state(NULL);
}

static void *unblock_all(void *arg)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(u64){ 0 }, NULL, sizeof(u64));
	pause();
	return arg;
}

/* As glibc before 2.34 does when it starts its timer thread, and as some runtimes do. */
TEST(a_creator_may_block_libcs_own_signals)
{
	u64 before, after;

	/* libc unblocks two of them itself when it creates the first thread. */
	run_threads(1, busy_thread);
	await(!helper_tid());
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(u64){ ~0UL }, NULL, sizeof(u64));
	syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &before, sizeof(before));
	spawn(unblock_all, NULL);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(u64){ 0 }, &after, sizeof(after));
	check_eq(after, before);
	await(helper_tid());
	check(!setuid(getuid()), "setuid: %m");
}
