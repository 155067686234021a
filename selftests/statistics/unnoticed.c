// SPDX-License-Identifier: GPL-2.0
/* Asking the kernel about the heap disturbs neither the program nor its sandbox. */
#include <pcmalloc.h>
#include <sys/resource.h>

#include "confine.h"
#include "load.h"

#define WRITTEN (8 * MiB)
#define UNTOUCHED (64 * MiB)

static void make_heap(void)
{
	opaque(memset(xmalloc(WRITTEN), 1, WRITTEN));
	xmalloc(UNTOUCHED);
}

static struct pcmalloc_stats snapshot(void)
{
	struct pcmalloc_stats stats;

	errno = EDOM;
	pcmalloc_stats_get(&stats, sizeof(stats));
	check_eq(errno, EDOM);
	check(stats.allocated >= WRITTEN + UNTOUCHED && stats.allocated < WRITTEN + UNTOUCHED + MiB,
	      "%lu bytes are allocated", stats.allocated);
	return stats;
}

static void check_measured(void)
{
	struct pcmalloc_stats stats = snapshot();

	check(stats.lazy_source, "the kernel was not asked");
	check(stats.resident >= WRITTEN && stats.resident < 2 * WRITTEN, "%lu bytes are resident",
	      stats.resident);
}

static void check_estimated(void)
{
	struct pcmalloc_stats stats = snapshot();

	check_eq(stats.lazy_source, 0);
	check_eq(stats.nonresident, 0);
	check(stats.resident > stats.allocated, "%lu bytes are resident", stats.resident);
}

TEST(only_the_listed_calls, .one_mode = true)
{
	FILE *memory = fmemopen(NULL, 64 * KiB, "w");

	make_heap();
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	confine_to_statistics_calls();
	malloc_stats();
	check_eq(malloc_info(0, memory), 0);
	check(mallinfo2().arena, "mallinfo2 sees no heap");
	check_measured();
}

static void *keep_measuring(void *rounds)
{
	while (running()) {
		check_measured();
		__atomic_add_fetch((int *)rounds, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

TEST(the_lowest_descriptor_stays_free, .one_mode = true, .conf = "purge_thread:off")
{
	int lowest = dup(STDOUT_FILENO), rounds = 0;
	pthread_t thread;

	make_heap();
	thread = spawn(keep_measuring, &rounds);
	while (READ_ONCE(rounds) < 200) {
		close(lowest);
		sched_yield();
		check_eq(dup(STDOUT_FILENO), lowest);
	}
	stop_threads(&thread, 1);
}

TEST(no_child_or_signal_is_left, .one_mode = true)
{
	sigset_t signals;

	make_heap();
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	check_measured();
	check(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD, "a child is left");
	sigpending(&signals);
	check(sigisemptyset(&signals), "a signal is pending");
	sigprocmask(SIG_SETMASK, NULL, &signals);
	check(sigismember(&signals, SIGCHLD) && !sigismember(&signals, SIGTERM),
	      "the mask changed");
}

TEST(a_new_pid_namespace_keeps_its_first_place, .one_mode = true)
{
	pid_t pid;

	make_heap();
	if (unshare(CLONE_NEWPID) && unshare(CLONE_NEWUSER | CLONE_NEWPID))
		skip("needs a PID namespace: %m");
	check_estimated();
	pid = fork();
	check(pid >= 0, "fork: %m");
	if (!pid)
		_exit(getpid() == 1 ? KSFT_PASS : KSFT_FAIL);
	reap(pid);
}

TEST(older_kernels_are_measured_too, .one_mode = true)
{
	make_heap();
	refuse_call(SYS_ioctl, ENOTTY);
	check_measured();
}

TEST(estimated_if_no_child_can_start, .one_mode = true)
{
	make_heap();
	refuse_call(SYS_clone, EAGAIN);
	check_estimated();
}

TEST(estimated_if_nothing_can_be_opened, .one_mode = true)
{
	make_heap();
	refuse_call(SYS_openat, EACCES);
	check_estimated();
}

TEST(estimated_if_the_child_is_killed, .one_mode = true)
{
	make_heap();
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	filter_calls(&(int){ SYS_ioctl }, 1, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_ALLOW);
	check_estimated();
}

TEST(estimated_without_proc, .one_mode = true, .before_exec = hide_proc_and_sys)
{
	make_heap();
	check_estimated();
}

TEST(glibcs_calls_need_little_more_than_write, .one_mode = true)
{
	static const int calls[] = { SYS_write, SYS_mmap,	   SYS_munmap, SYS_madvise,
				     SYS_futex, SYS_clock_gettime, SYS_getpid, SYS_exit_group };

	make_heap();
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	malloc_stats();
	check(mallinfo2().arena, "mallinfo2 sees no heap");
	_exit(KSFT_PASS);
}
