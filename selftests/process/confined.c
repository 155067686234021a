// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator stays correct under threads when something it would use is missing: turned off in
 * libc, unknown to the kernel, or forbidden by a container, from the start or later.
 */
#include <sys/stat.h>

#include "load.h"
#include "process.h"

static void *contend(void *arg)
{
	double end = now() + 0.2;

	while (now() < end) {
		churn(2000);
		if (!arg)
			malloc_trim(0);
	}
	return arg;
}

static void work(void)
{
	char *zeroed;

	busy_spell();
	run_threads(8, contend);
	zeroed = opaque(calloc(1, 300 * KiB));
	check(zeroed && filled_with(zeroed, 0, 300 * KiB), "calloc is not zero");
	free(zeroed);
}

static void forbid_rseq(void)
{
	refuse_call(SYS_rseq, EPERM);
}

static void forbid_membarrier(void)
{
	refuse_call(SYS_membarrier, EPERM);
}

static void old_kernel(void)
{
	refuse_call(SYS_rseq, ENOSYS);
	refuse_call(SYS_membarrier, ENOSYS);
}

TEST(rseq_off_in_libc, .before_exec = turn_off_libc_rseq)
{
	work();
}

TEST(old_kernel, .before_exec = old_kernel, .one_mode = true)
{
	work();
}

TEST(no_rseq, .before_exec = forbid_rseq, .one_mode = true)
{
	work();
}

TEST(no_membarrier, .before_exec = forbid_membarrier)
{
	work();
}

TEST(no_membarrier_later)
{
	busy_spell();
	forbid_membarrier();
	work();
}

TEST(no_madvise_later)
{
	busy_spell();
	refuse_call(SYS_madvise, EPERM);
	work();
}

static void refuse_advice(void)
{
	refuse_call(SYS_madvise, EINVAL);
}

static void allocate_without_getpid(void)
{
	const int call = SYS_getpid;

	/* A thread asks once whether it is the first, at the latest for a block of fresh pages. */
	free(opaque(calloc(1, MiB)));
	churn(1000);
	filter_calls(&call, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	churn(20000);
	_exit(KSFT_PASS);
}

/* As in gVisor. The child must still notice that it is one, or it would wait for our locks. */
TEST(no_wipe_on_fork, .before_exec = refuse_advice)
{
	pthread_t thread = spawn(contend, NULL);

	for (int i = 0; i < 10; i++) {
		pid_t pid = fork();

		if (!pid)
			allocate_without_getpid();
		reap(pid);
	}
	pthread_join(thread, NULL);
	allocate_without_getpid();
}

static void *idle(void *arg)
{
	return arg;
}

/* As at a pids.max limit: the process has had threads, and can make no more. */
TEST(no_more_threads)
{
	size_t before = rss();

	run_threads(1, idle);
	refuse_call(SYS_clone3, EAGAIN);
	refuse_call(SYS_clone, EAGAIN);
	for (int i = 0; i < 8; i++)
		busy_thread(NULL);
	check(rss_above(before) < 64 * MiB, "Rss grew by %zu MiB", rss_above(before) / MiB);
}

TEST(no_proc_or_sys, .before_exec = hide_proc_and_sys)
{
	check(access("/proc/self", F_OK), "/proc is still there");
	work();
}

/* As under lxcfs, /sys shows fewer CPUs than threads can run on. */
static void claim_one_cpu(void)
{
	static const char *const files[] = { "possible", "present", "online" };

	hide_proc_and_sys();
	mkdir("/sys/devices", 0755);
	mkdir("/sys/devices/system", 0755);
	mkdir("/sys/devices/system/cpu", 0755);
	check(!chdir("/sys/devices/system/cpu"), "chdir: %m");
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		check_eq(write(creat(files[i], 0644), "0\n", 2), 2);
}

TEST(misleading_sys, .before_exec = claim_one_cpu)
{
	work();
}
