// SPDX-License-Identifier: GPL-2.0
/* The helper runs while the program has threads, however those begin and end, and no longer. */
#include <dlfcn.h>
#include <threads.h>

#include "helper.h"

TEST(comes_with_the_first_thread_and_goes_with_the_last)
{
	pthread_t first, second;

	list_mixed(16 * MiB);
	check_helper(PCMALLOC_HELPER_NO_THREADS);
	first = keep_a_thread();
	second = keep_a_thread();
	check_eq(thread_count(), 4);
	end_thread(first);
	check_helper(PCMALLOC_HELPER_RUNNING);
	end_thread(second);
	check_helper(PCMALLOC_HELPER_NO_THREADS);
}

static pthread_barrier_t both;

static void *meet_then_exit(void *arg)
{
	pthread_barrier_wait(&both);
	pthread_exit(arg);
}

/* A signal can be aimed at a thread until the kernel has released it. */
TEST(is_wholly_gone_when_join_returns)
{
	pthread_barrier_init(&both, NULL, 2);
	for (int round = 0; round < 300; round++) {
		pthread_t thread = spawn(meet_then_exit, NULL);
		pid_t tid;

		await((tid = helper_tid()));
		pthread_barrier_wait(&both);
		pthread_join(thread, NULL);
		check(tgkill(getpid(), tid, 0), "it outlived the join in round %d", round);
	}
}

static void *create_until_stopped(void *arg)
{
	while (running())
		run_threads(2, do_nothing);
	return arg;
}

/* libc's own pthread_create() makes threads that pcmalloc does not hear of. */
static pthread_t spawn_unannounced(void *(*run)(void *))
{
	typeof(&pthread_create) create = dlsym(dlopen("libc.so.6", RTLD_LAZY), "pthread_create");
	pthread_t thread;

	check(create && !create(&thread, NULL, run, NULL), "cannot start a thread");
	return thread;
}

TEST(starts_and_stops_race_with_each_other_and_with_fork)
{
	pthread_t threads[3];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn_unannounced(create_until_stopped);
	for (int round = 0; round < 100; round++) {
		pid_t pid = fork();
		pthread_t thread = keep_a_thread();

		check_eq(helper_state(), PCMALLOC_HELPER_RUNNING);
		end_thread(thread);
		if (!pid) {
			check_helper(PCMALLOC_HELPER_NO_THREADS);
			_exit(KSFT_PASS);
		}
		reap(pid);
	}
	stop_threads(threads, ARRAY_SIZE(threads));
	check_helper(PCMALLOC_HELPER_NO_THREADS);
}

static int c11_thread(void *arg __maybe_unused)
{
	pthread_barrier_wait(&both);
	return -7;
}

TEST(c11_threads_count)
{
	thrd_t thread;
	int result;

	pthread_barrier_init(&both, NULL, 2);
	check_eq(thrd_create(&thread, c11_thread, NULL), thrd_success);
	check_helper(PCMALLOC_HELPER_RUNNING);
	pthread_barrier_wait(&both);
	check_eq(thrd_join(thread, &result), thrd_success);
	check_eq(result, -7);
	check_helper(PCMALLOC_HELPER_NO_THREADS);
}

static void *exit_raw(void *arg)
{
	pthread_barrier_wait(&both);
	syscall(SYS_exit, 0);
	return arg;
}

TEST(does_not_outlast_threads_that_run_no_destructor, .timeout = 20, .conf = QUICK_DECAY)
{
	pthread_barrier_init(&both, NULL, 2);
	spawn(exit_raw, NULL);
	check_helper(PCMALLOC_HELPER_RUNNING);
	exit_raw(NULL);
}

TEST(nor_a_main_thread_that_runs_none, .timeout = 20, .conf = "purge_thread:always," QUICK_DECAY)
{
	check_helper(PCMALLOC_HELPER_RUNNING);
	syscall(SYS_exit, 0);
}

static pthread_key_t key;

static void create_in_every_round(void *value)
{
	run_threads(1, busy_thread);
	pthread_setspecific(key, value);
}

static void *set_key(void *arg)
{
	pthread_setspecific(key, &key);
	return arg;
}

TEST(destructors_may_create_threads)
{
	run_threads(1, do_nothing);
	pthread_key_create(&key, create_in_every_round);
	run_threads(1, set_key);
	check_helper(PCMALLOC_HELPER_NO_THREADS);
}

static void *fork_and_return(void *arg)
{
	pid_t pid = fork();

	if (pid) {
		reap(pid);
		return arg;
	}
	check_helper(PCMALLOC_HELPER_NO_THREADS);
	end_thread(keep_a_thread());
	check_helper(PCMALLOC_HELPER_NO_THREADS);
	return arg;
}

TEST(a_child_of_any_thread_starts_afresh, .timeout = 20)
{
	run_threads(1, fork_and_return);
}

/* As CRIU 3.17 does to a process that it restores. */
static void forget_wipe_on_fork(void)
{
	FILE *smaps = fopen("/proc/self/smaps", "r");
	uintptr_t start = 0, end = 0;
	char line[512], *rest;
	int found = 0;

	while (smaps && fgets(line, sizeof(line), smaps)) {
		uintptr_t address = strtoul(line, &rest, 16);

		if (*rest == '-') {
			start = address;
			end = strtoul(rest + 1, NULL, 16);
		} else if (!strncmp(line, "VmFlags:", 8) && strstr(line, " wf")) {
			found += !madvise((void *)start, end - start, MADV_KEEPONFORK);
		}
	}
	if (!found)
		skip("no mapping has MADV_WIPEONFORK");
	fclose(smaps);
}

TEST(also_after_a_restore, .timeout = 20)
{
	keep_a_thread();
	forget_wipe_on_fork();
	run_threads(1, fork_and_return);
}

static void exit_handler(void)
{
	char frame[512 * KiB];

	memset(opaque(frame), 1, sizeof(frame));
	check(!helper_tid(), "the helper is there while the last thread exits");
	list_free(list_mixed(8 * MiB));
	check(!helper_tid(), "allocation started a helper");
	_exit(KSFT_PASS);
}

static void exit_unfinished(void)
{
	fail("the exit handler did not run to its end");
}

static void main_exits_first(void)
{
	atexit(exit_unfinished);
	atexit(exit_handler);
	pthread_detach(spawn_on(4 * MiB, busy_thread, NULL));
	pthread_exit(NULL);
}

TEST(the_programs_last_thread_runs_exit, .timeout = 20)
{
	main_exits_first();
}

TEST(also_with_always, .timeout = 20, .conf = "purge_thread:always")
{
	main_exits_first();
}

TEST(always_gives_one_to_a_lone_thread_and_its_children, .conf = "purge_thread:always," QUICK_DECAY)
{
	pid_t pid = fork();

	run_threads(1, do_nothing);
	check_helper(PCMALLOC_HELPER_RUNNING);
	check_idle_return();
	if (!pid)
		pthread_exit(NULL);
	reap(pid);
}

TEST(the_option_is_live)
{
	pthread_t thread = keep_a_thread();

	check_eq(pcmalloc_ctl("purge_thread", NULL, "off"), 0);
	check_helper(PCMALLOC_HELPER_OFF);
	check_eq(pcmalloc_ctl("purge_thread", NULL, "on"), 0);
	check_helper(PCMALLOC_HELPER_RUNNING);
	check_eq(pcmalloc_ctl("purge_thread", NULL, "always"), 0);
	end_thread(thread);
	check_helper(PCMALLOC_HELPER_RUNNING);
	check_eq(pcmalloc_ctl("purge_thread", NULL, "on"), 0);
	check_helper(PCMALLOC_HELPER_NO_THREADS);
}

static void *note_tid(void *tid)
{
	*(pid_t *)tid = gettid();
	return NULL;
}

/* A helper in between would take a thread id. A busy machine has to be asked again. */
static bool most_go_without(void)
{
	pid_t tid = 0, last;
	int adjacent = 0;

	for (int i = 0; i < 100; i++) {
		last = tid;
		pthread_join(spawn(note_tid, &tid), NULL);
		adjacent += tid == last + 1;
	}
	return adjacent > 80;
}

TEST(short_threads_in_a_row_get_none_but_a_long_one_does, .conf = QUICK_DECAY)
{
	await(most_go_without());
	keep_a_thread();
	check_helper(PCMALLOC_HELPER_RUNNING);
	check_idle_return();
}

TEST(a_thread_that_follows_waves_gets_idle_return_too, .conf = QUICK_DECAY)
{
	for (int wave = 0; wave < 100; wave++)
		run_threads(4, do_nothing);
	keep_a_thread();
	check_idle_return();
}

static bool sleeps_through(pid_t tid, unsigned int microseconds)
{
	long before = thread_status(tid, "\nvoluntary_ctxt_switches:");

	usleep(microseconds);
	return thread_status(tid, "\nvoluntary_ctxt_switches:") == before;
}

TEST(sleeps_when_idle_until_a_slow_path_wakes_it, .conf = QUICK_DECAY)
{
	keep_a_thread();
	check_idle_return();
	await(sleeps_through(helper_tid(), 600000));
	check_idle_return();
}
