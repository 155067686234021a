// SPDX-License-Identifier: GPL-2.0
/*
 * The purge thread cannot be noticed. It takes no signal meant for the program, leaves masks and
 * handlers alone, and does not keep the process alive once the other threads have exited.
 */
#include "load.h"
#include "process.h"

TEST(takes_no_signal)
{
	const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGRTMIN };
	const struct timespec patience = { .tv_sec = 5 };
	sigset_t set;

	start_purge_thread();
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

/* The process must end by itself, or the test runs out of time. */
TEST(main_exits_first, .timeout = 20)
{
	start_purge_thread();
	pthread_detach(spawn(busy_thread, NULL));
	pthread_exit(NULL);
}

TEST(main_exits_first_without_proc, .before_exec = hide_proc_and_sys, .timeout = 30,
     .one_mode = true)
{
	busy_spell();
	opaque(list_mixed(32 * MiB));
	pthread_exit(NULL);
}

static void use_much_stack(void)
{
	char frame[512 * KiB];

	memset(opaque(frame), 1, sizeof(frame));
}

TEST(exit_handlers_get_a_full_stack, .timeout = 20, .one_mode = true)
{
	start_purge_thread();
	check(!atexit(use_much_stack), "atexit failed");
	pthread_exit(NULL);
}

TEST(the_programs_threads_open_no_file, .conf = "purge_thread:off", .one_mode = true)
{
	const int call = SYS_openat;

	busy_spell();
	filter_calls(&call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	for (double end = now() + 0.7; now() < end;)
		free(xmalloc(MiB));
	_exit(KSFT_PASS);
}
