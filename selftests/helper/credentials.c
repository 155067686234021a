// SPDX-License-Identifier: GPL-2.0
/* The helper keeps no privilege that the program gives up thread by thread, as libcap's psx does. */
#include <glob.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/mount.h>
#include <sys/prctl.h>

#include "helper.h"

#define UNUSED_ID 61234
#define SET_IDS (1U << CAP_SETUID | 1U << CAP_SETGID)

int capset(cap_user_header_t header, cap_user_data_t data);

static void need_root(void)
{
	if (geteuid() || !prctl(PR_CAPBSET_READ, CAP_SETUID) || !prctl(PR_CAPBSET_READ, CAP_SETGID))
		skip("needs root, with CAP_SETUID and CAP_SETGID");
}

static u64 helpers_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, helper_tid() };
	struct __user_cap_data_struct sets[2];

	check(header.pid, "there is no helper");
	check(!syscall(SYS_capget, &header, sets), "capget: %m");
	return (u64)sets[1].permitted << 32 | sets[0].permitted;
}

/* libcap-ng names the thread in the header. */
static void keep_only(u32 capabilities, bool by_libc)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, gettid() };
	struct __user_cap_data_struct sets[2] = { { capabilities, capabilities, 0 } };

	check(!(by_libc ? capset(&header, sets) : syscall(SYS_capset, &header, sets)),
	      "capset: %m");
}

/* A filter that forbids capset() may follow at once, so it must be done on return. */
TEST(it_has_followed_when_capset_returns, .conf = QUICK_DECAY)
{
	need_root();
	keep_a_thread();
	keep_only(SET_IDS, true);
	check_eq(helpers_capabilities(), SET_IDS);
	keep_only(0, false);
	check_eq(helpers_capabilities(), 0);
	check_idle_return();
}

static void drop_in_handler(int signal __maybe_unused)
{
	keep_only(0, false);
}

TEST(also_from_a_signal_handler)
{
	need_root();
	keep_a_thread();
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = drop_in_handler }, NULL);
	raise(SIGUSR1);
	check_eq(helpers_capabilities(), 0);
}

TEST(it_follows_ids_that_bypass_libc)
{
	need_root();
	keep_a_thread();
	check(!syscall(SYS_setgid, UNUSED_ID), "setgid: %m");
	check(!syscall(SYS_setresuid, UNUSED_ID, UNUSED_ID, UNUSED_ID), "setresuid: %m");
	check_eq(thread_status(helper_tid(), "Gid:"), UNUSED_ID);
	check_eq(thread_status(helper_tid(), "Uid:"), UNUSED_ID);
}

TEST(it_stays_when_the_main_thread_keeps_more_than_it_has)
{
	need_root();
	keep_a_thread();
	prctl(PR_SET_KEEPCAPS, 1);
	check(!setuid(UNUSED_ID), "setuid: %m");
	keep_only(SET_IDS, true);
	check_eq(helpers_capabilities(), 0);
	check_helper(PCMALLOC_HELPER_RUNNING);

	/* It cannot follow this, so it leaves, and the next thread brings a new one. */
	check(!syscall(SYS_setgid, UNUSED_ID), "setgid: %m");
	await(!helper_tid());
	check_helper(PCMALLOC_HELPER_PENDING);
	keep_a_thread();
	check_eq(thread_status(helper_tid(), "Gid:"), UNUSED_ID);
}

static void *drop_all(void *arg)
{
	keep_only(0, false);
	return arg;
}

/* libc would abort if the change of user then failed in the helper alone. */
TEST(one_workers_choice_is_its_own)
{
	need_root();
	keep_a_thread();
	run_threads(1, drop_all);
	check(helpers_capabilities(), "the helper followed a worker");
	check(!setuid(UNUSED_ID), "setuid: %m");
}

static void *drop_after_main(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	keep_only(0, false);
	check_eq(helpers_capabilities(), 0);
	_exit(KSFT_PASS);
}

TEST(unless_the_main_thread_has_ended)
{
	need_root();
	spawn(drop_after_main, (void *)pthread_self());
	pthread_exit(NULL);
}

TEST(a_real_time_thread_sends_it_away_instead)
{
	need_root();
	keep_a_thread();
	check_helper(PCMALLOC_HELPER_RUNNING);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		skip("SCHED_FIFO: %m");
	keep_only(0, false);
	await(!helper_tid());
}

TEST(it_follows_the_bounding_set)
{
	need_root();
	keep_a_thread();
	for (int capability = 0; !prctl(PR_CAPBSET_DROP, capability);)
		capability++;
	check_eq(thread_status(helper_tid(), "CapBnd:"), 0);
}

static size_t count_files(void)
{
	glob_t found;
	size_t count = glob("*.heap", 0, NULL, &found) ? 0 : found.gl_pathc;

	globfree(&found);
	return count;
}

/* The helper writes the timed dumps, since the program sleeps. */
static void check_landlock_stops_dumps(void)
{
	const u64 denied = LANDLOCK_ACCESS_FS_MAKE_REG;
	long rules = syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);
	size_t before;

	if (rules < 0)
		skip("Landlock: %m");
	keep_a_thread();
	await(count_files());
	check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl: %m");
	check(!syscall(SYS_landlock_restrict_self, rules, 0), "landlock_restrict_self: %m");
	before = count_files();
	usleep(200000);
	check_eq(count_files(), before);
	check_helper(PCMALLOC_HELPER_RUNNING);
}

static void enter_private_directory(void)
{
	need_root();
	hide_proc_and_sys();
	check(!umount("/proc") && !chdir("/sys"), "%m");
}

#define DUMPING .conf = "profile:on,profile_interval:10ms", .before_exec = enter_private_directory

TEST(it_follows_into_landlock, DUMPING)
{
	check_landlock_stops_dumps();
}

TEST(also_without_privileges, DUMPING)
{
	keep_only(0, true);
	check_landlock_stops_dumps();
}

TEST(other_calls_pass_through_whole)
{
	int fd = memfd_create("pages", 0);
	char *second;

	check_eq(pwrite(fd, "x", 1, getpagesize()), 1);
	second = (char *)syscall(SYS_mmap, NULL, 1, PROT_READ, MAP_SHARED, fd, getpagesize());
	check(second != MAP_FAILED && *second == 'x', "the sixth argument was lost");
	check(syscall(SYS_close, -1) == -1 && errno == EBADF, "errno is %d", errno);
	check(capset(NULL, NULL) == -1 && errno == EFAULT, "errno is %d", errno);
}
