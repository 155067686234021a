// SPDX-License-Identifier: GPL-2.0
/* The helper in programs that wrap, confine, pin or limit their threads, or give up root. */
#include <dlfcn.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "helper.h"

#define UNUSED_ID 61234

/* Every thread's stack must have room for this. */
static __thread volatile char scratch[250 * KiB];

/* Like a runtime that keeps a list of its threads, and so must not be entered twice. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg)
{
	static pthread_mutex_t registry = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	typeof(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
	int error;

	check(!pthread_mutex_lock(&registry), "pthread_create() was entered again");
	error = next(thread, attr, run, arg);
	pthread_mutex_unlock(&registry);
	return error;
}

static void *park(void *arg)
{
	for (;;)
		pause();
	return arg;
}

static pthread_t start(void *(*run)(void *))
{
	return spawn_on(MiB, run, NULL);
}

TEST(large_tls_and_a_wrapped_pthread_create, .conf = QUICK_DECAY)
{
	scratch[0] = 1;
	xmalloc(8 * MiB);
	start(park);
	check_helper(PCMALLOC_HELPER_RUNNING);
	check_idle_return();
}

static void *allocate_without_clone(void *arg)
{
	static const int calls[] = { SYS_clone, SYS_clone3 };

	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	list_free(list_mixed(32 * MiB));
	return arg;
}

/* That also keeps it out of the loader's locks, which a caller of malloc may hold. */
TEST(allocation_starts_no_thread)
{
	start(park);
	pthread_join(start(allocate_without_clone), NULL);
}

TEST(a_filter_may_follow_the_first_thread_at_once, .conf = QUICK_DECAY)
{
	static const int calls[] = { SYS_openat, SYS_close_range, SYS_prctl, SYS_getpriority,
				     SYS_sched_getaffinity };

	start(park);
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	check_idle_return();
	_exit(KSFT_PASS);
}

static void *confine_the_process(void *arg)
{
	static const int calls[] = { SYS_prctl, SYS_set_robust_list, SYS_sched_getscheduler };

	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	return park(arg);
}

/* A real-time thread on the same CPU gets ahead of a helper that has yet to begin. */
TEST(the_first_thread_may_set_that_filter_itself, .conf = QUICK_DECAY)
{
	pthread_attr_t urgent;
	pthread_t thread;

	refuse_call(SYS_acct, EPERM);
	check(pin(pthread_self(), sched_getcpu()), "cannot pin");
	pthread_attr_init(&urgent);
	pthread_attr_setinheritsched(&urgent, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&urgent, SCHED_FIFO);
	pthread_attr_setschedparam(&urgent, &(struct sched_param){ 1 });
	if (pthread_create(&thread, &urgent, confine_the_process, NULL))
		skip("cannot create a real-time thread");
	check_idle_return();
	_exit(KSFT_PASS);
}

TEST(under_the_programs_filter_it_opens_nothing, .conf = QUICK_DECAY)
{
	static const int calls[] = { SYS_openat, SYS_sched_getaffinity };

	if (prctl(PR_GET_SECCOMP))
		skip("a filter is in force already, so a further one goes unseen");
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	start(park);
	check_idle_return();
	_exit(KSFT_PASS);
}

TEST(a_pollers_cpu_is_not_inherited)
{
	int cpus[CPU_SETSIZE], count = allowed_cpus(cpus);
	cpu_set_t set;

	if (count < 2)
		skip("needs two CPUs");
	if (prctl(PR_GET_SECCOMP))
		skip("under a filter the helper's scheduling is left alone");
	check(pin(pthread_self(), cpus[0]), "cannot pin");
	start(park);
	check(!sched_getaffinity(helper_tid(), sizeof(set), &set), "sched_getaffinity: %m");
	check_eq(CPU_COUNT(&set), count);
}

TEST(nor_is_its_policy)
{
	if (prctl(PR_GET_SECCOMP))
		skip("under a filter the helper's scheduling is left alone");
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		skip("cannot raise the priority: %m");
	start(park);
	await(helper_tid());
	check_eq(sched_getscheduler(helper_tid()), SCHED_OTHER);
}

TEST(a_chrooted_service_keeps_it, .conf = QUICK_DECAY)
{
	start(park);
	if (chroot("/proc/self/fdinfo"))
		skip("chroot: %m");
	check_idle_return();
	check_eq(helper_state(), PCMALLOC_HELPER_RUNNING);
}

static void become_unused_user(void)
{
	if (setresuid(UNUSED_ID, UNUSED_ID, UNUSED_ID))
		skip("setresuid: %m");
}

TEST(it_follows_a_change_of_user)
{
	start(park);
	become_unused_user();
	check_eq(thread_status(helper_tid(), "Uid:"), UNUSED_ID);
}

/* libc aborts if a change of ids succeeds in one thread and fails in another. */
TEST(root_can_be_dropped_after_the_last_join)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = { { 1 << CAP_SETGID, 1 << CAP_SETGID, 0 } };

	pthread_join(start(busy_thread), NULL);
	prctl(PR_SET_KEEPCAPS, 1);
	become_unused_user();
	if (syscall(SYS_capset, &header, sets))
		skip("capset: %m");
	check(!setresgid(UNUSED_ID, UNUSED_ID, UNUSED_ID), "setresgid: %m");
}

/* The joined thread itself may take a moment longer to go. */
TEST(namespaces_can_be_changed_after_the_last_join)
{
	if (unshare(CLONE_THREAD))
		skip("unshare: %m");
	pthread_join(start(busy_thread), NULL);
	await(!unshare(CLONE_THREAD));
}

TEST(it_gives_way_at_a_limit_on_tasks)
{
	pthread_t thread;

	/* An id of its own, since the limit counts all of a user's tasks. */
	if (setuid(UNUSED_ID + 1 + getpid() % 1000))
		skip("setuid: %m");
	check(!setrlimit(RLIMIT_NPROC, &(struct rlimit){ 3, 3 }), "setrlimit: %m");
	start(park);
	check_helper(PCMALLOC_HELPER_RUNNING);
	start(park);
	check_helper(PCMALLOC_HELPER_REFUSED);
	check_eq(pthread_create(&thread, NULL, park, NULL), EAGAIN);
}
