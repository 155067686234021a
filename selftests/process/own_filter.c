// SPDX-License-Identifier: GPL-2.0
/* Once the program adds a filter, the library makes only the calls that any malloc needs. */
#include <linux/filter.h>
#include <pcmalloc.h>
#include <sys/prctl.h>

#include "load.h"
#include "process.h"

#define QUICK "dirty_decay:10ms,lazy_decay:10ms,cache_sweep:10ms,"
#define ANY_MALLOC                                                                               \
	SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_futex,         \
		SYS_sched_yield, SYS_getpid, SYS_gettid, SYS_clock_gettime, SYS_clock_nanosleep, \
		SYS_nanosleep, SYS_rt_sigprocmask, SYS_write, SYS_exit_group

static void allow_any_malloc(void)
{
	static const int calls[] = { ANY_MALLOC };

	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

static void work(void)
{
	for (int round = 0; round < 4; round++) {
		churn(2000);
		list_free(list_grow(NULL, 24 * MiB, MiB));
		malloc_trim(0);
		usleep(20000);
	}
}

TEST(near_a_limit, .conf = QUICK "limit:8M")
{
	allow_any_malloc();
	work();
	_exit(KSFT_PASS);
}

static bool trimming;

static void *keep_trimming(void *arg)
{
	while (running()) {
		free(xmalloc(100));
		pcmalloc_trim();
		WRITE_ONCE(trimming, true);
	}
	return arg;
}

/* The filter arrives while another thread is about to fence. */
TEST(beside_threads_that_drain_caches, .conf = QUICK)
{
	for (int i = 0; i < 20; i++) {
		pid_t pid = fork();

		if (!pid) {
			spawn(keep_trimming, NULL);
			await(READ_ONCE(trimming));
			allow_any_malloc();
			usleep(2000);
			_exit(KSFT_PASS);
		}
		reap(pid);
	}
}

/* As a container's runtime sets one. */
static void set_outer_filter(void)
{
	refuse_call(SYS_acct, EPERM);
}

/* musl itself calls membarrier() for its first thread. */
static void get_past_musls_first_thread(void)
{
	if (LIBC_IS_MUSL)
		run_threads(1, busy_thread);
}

TEST(threads_come_and_go_inside_another_filter, .conf = QUICK, .before_exec = set_outer_filter)
{
	/* With what libc needs for a thread. */
	static const int calls[] = { ANY_MALLOC,       SYS_clone,	    SYS_clone3, SYS_exit,
				     SYS_rt_sigaction, SYS_set_robust_list, SYS_rseq };

	get_past_musls_first_thread();
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	run_threads(3, busy_thread);
	keep_a_thread();
	work();
	_exit(KSFT_PASS);
}

static void add_by_prctl(struct sock_filter *code, size_t length)
{
	const struct sock_fprog program = { length, code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		skip("seccomp: %m");
}

/* It lets membarrier() pass only with a first argument of 0. */
TEST(by_prctl_and_by_arguments, .before_exec = set_outer_filter)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	get_past_musls_first_thread();
	add_by_prctl(code, ARRAY_SIZE(code));
	keep_a_thread();
	work();
	_exit(KSFT_PASS);
}

static void check_trim_empties_caches(void)
{
	u64 cached;

	keep_a_thread();
	churn(2000);
	pcmalloc_trim();
	check_eq(pcmalloc_ctl("bytes.cached", &cached, NULL), 0);
	check_eq(cached, 0);
}

TEST(one_that_allows_the_fence_costs_nothing)
{
	filter_calls(&(int){ SYS_acct }, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	check_trim_empties_caches();
}

/* The first two are how libseccomp asks what the kernel has. */
TEST(one_that_the_kernel_refuses_does_not_count)
{
	check(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) && errno == EINVAL, "%m");
	check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) && errno == EFAULT, "%m");
	check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) && errno == EFAULT, "%m");
	check_trim_empties_caches();
}

TEST(nor_does_that_of_a_vfork_child)
{
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	pid_t pid = vfork();

	if (!pid) {
		allow_any_malloc();
		_exit(KSFT_PASS);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	reap(pid);
	check_trim_empties_caches();
}
