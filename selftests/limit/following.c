// SPDX-License-Identifier: GPL-2.0
/* Following a made-up cgroup, in a mount namespace, and what `pcmalloc stats` says of that. */
#include <glob.h>
#include <libgen.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "limit.h"

#define GROUP "/sys/fs/cgroup/service/"

/* The width is fixed, so that a reader never finds the file empty or cut. */
static void put(const char *path, const char *key, size_t bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0644);

	check(dprintf(fd, "%s%012zu\n", key, bytes) > 0, "%s: %m", path);
	close(fd);
}

static void set_max(size_t bytes)
{
	put(GROUP "memory.max", "", bytes);
}

static void set_used(size_t bytes)
{
	put(GROUP "memory.stat", "active_anon ", bytes);
}

static void enter_cgroup(size_t max)
{
	if (unshare(CLONE_NEWNS) || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("none", "/sys/fs/cgroup", "tmpfs", 0, NULL))
		skip("needs a mount namespace: %m");
	check(!mkdir(GROUP, 0755) && !chdir(GROUP), "%m");
	close(creat("name", 0644));
	write_file("name", "0::/service\n");
	if (mount("name", "/proc/self/cgroup", NULL, MS_BIND, NULL))
		skip("cannot cover /proc/self/cgroup: %m");
	set_max(max);
	put("memory.high", "", 0);
	set_used(0);
}

static u64 limit_in_force(void)
{
	u64 limit;

	check_eq(pcmalloc_ctl("bytes.limit", &limit, NULL), 0);
	return limit;
}

static int count_held(void)
{
	int count = 0;

	for (int fd = 1000; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static bool stats_say(const char *flags, const char *text)
{
	char program[PATH_MAX] = "", *command;
	int status;

	check(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0, "%m");
	check(asprintf(
		      &command,
		      "'%s/../product/pcmalloc' stats %s %d >report && tr -s '\\n ' ' ' <report | grep -qF '%s'",
		      dirname(program), flags, getpid(), text) > 0,
	      "%m");
	status = system(command); /* NOLINT(cert-env33-c) */
	free(command);
	return !status;
}

static void check_stats_say(const char *flags, const char *text)
{
	char report[4096] = "";

	if (stats_say(flags, text))
		return;
	check(read(open("report", O_RDONLY), report, sizeof(report) - 1) > 0, "stats said nothing");
	fail("no \"%s\" in: %s", text, report + strlen(report) / 2);
}

static bool has_dumped(void)
{
	glob_t found;
	bool any = !glob("*.limit.heap", 0, NULL, &found);

	globfree(&found);
	return any;
}

static void end_thread(pthread_t thread)
{
	pthread_cancel(thread);
	pthread_join(thread, NULL);
}

TEST(the_limit_is_known_with_the_first_thread, .conf = "purge_thread:off")
{
	enter_cgroup(32 * MiB);
	check_stats_say("", "cgroup: never read, as the program has no thread");
	keep_a_thread();
	check_eq(limit_in_force(), 32 * MiB);
	check_stats_say("--json", "\"cgroup\": {\"state\": \"followed\", \"read\": true");
	check_eq(pcmalloc_ctl("limit", NULL, "off"), 0);
	check_eq(limit_in_force(), 0);
	check_eq(pcmalloc_ctl("limit", NULL, "auto"), 0);
	check_eq(limit_in_force(), 32 * MiB);
}

TEST(a_new_limit_is_seen_and_a_raised_one_ends_the_purging, .conf = HOARD)
{
	enter_cgroup(0);
	keep_a_thread();
	list_grow(NULL, 60 * MiB, MiB);
	set_max(64 * MiB);
	await(limit_in_force() == 64 * MiB);
	check(!keeps_free_pages(), "free pages were kept near the limit");
	check_stats_say("", "The memory limit is near");
	set_max(GiB);
	check(!stats_say("", "The memory limit is near"), "stats goes by the old limit");
	await(keeps_free_pages());
	check_eq(limit_in_force(), GiB);
}

TEST(passing_memory_high_forgets_nothing)
{
	enter_cgroup(128 * MiB);
	put("memory.high", "", 16 * MiB);
	keep_a_thread();
	list_grow(NULL, 32 * MiB, MiB);
	usleep(600000);
	check_eq(limit_in_force(), 16 * MiB);
	put("memory.high", "", 0);
	await(limit_in_force() == 128 * MiB);
}

/* The heap's share is 176 MiB, of which an eighth is 22. Its peak leaves 26, and brings no pressure. */
TEST(half_the_room_at_the_peak_may_be_kept, .conf = HOARD)
{
	size_t before, kept;
	void *list = NULL;

	enter_cgroup(256 * MiB);
	set_used(80 * MiB);
	keep_a_thread();
	before = rss();
	for (size_t size = MiB; size <= 150 * MiB; size += MiB) {
		list = list_grow(list, MiB, MiB);
		set_used(80 * MiB + size);
	}
	list_free(list);
	kept = rss_above(before);
	check(kept < 18 * MiB, "%zu MiB are kept", kept / MiB);
}

TEST(a_neighbour_that_fills_the_cgroup_brings_pressure, .conf = HOARD)
{
	enter_cgroup(GiB);
	keep_a_thread();
	check(keeps_free_pages(), "nothing was kept far from the limit");
	set_used(GiB);
	await(!keeps_free_pages());
	check_stats_say("", "its cgroup uses 100% of 1024.0 MiB");
}

TEST(a_runtime_that_leaves_the_heap_room_brings_none, .conf = HOARD)
{
	enter_cgroup(10 * GiB);
	set_used(9 * GiB + 512 * MiB);
	keep_a_thread();
	usleep(600000);
	check(keeps_free_pages(), "purged with 512 MiB to spare");
}

TEST(untouched_blocks_bring_none, .conf = "profile:on")
{
	enter_cgroup(64 * MiB);
	set_used(4 * MiB);
	keep_a_thread();
	for (int i = 0; i < 8; i++)
		xmalloc(16 * MiB);
	check(!has_dumped(), "the limit was taken to be near");
}

TEST(the_files_come_and_go_with_the_threads)
{
	enter_cgroup(32 * MiB);
	for (size_t round = 1; round <= 20; round++) {
		pthread_t thread;

		set_max(round * GiB);
		thread = keep_a_thread();
		check_eq(limit_in_force(), round * GiB);
		check_eq(count_held(), 4);
		end_thread(thread);
		check_eq(count_held(), 0);
	}
}

TEST(a_child_holds_none_and_keeps_the_limit)
{
	pid_t pid;

	enter_cgroup(32 * MiB);
	keep_a_thread();
	pid = fork();
	if (!pid) {
		check_eq(count_held(), 0);
		check_eq(limit_in_force(), 32 * MiB);
		_exit(KSFT_PASS);
	}
	reap(pid);
	check_eq(count_held(), 4);
}

TEST(a_limit_from_the_option_holds_none, .conf = "limit:1G")
{
	enter_cgroup(32 * MiB);
	keep_a_thread();
	check_eq(count_held(), 0);
}

/* As a JVM would, it opens the very same file. */
TEST(numbers_that_the_program_reuses_are_its_own)
{
	pthread_t thread;
	int own;

	enter_cgroup(32 * MiB);
	thread = keep_a_thread();
	own = open("memory.max", O_RDONLY);
	check_eq(dup2(own, 1000), 1000);
	await(count_held() == 1);
	check_stats_say("", "cgroup: not followed, as the program has closed");
	end_thread(thread);
	check_eq(lseek(1000, 0, SEEK_CUR), 0);
	check_eq(limit_in_force(), 32 * MiB);
}

TEST(a_filter_ends_the_following_and_stats_tells_of_a_raised_limit)
{
	enter_cgroup(32 * MiB);
	keep_a_thread();
	refuse_call(SYS_acct, EPERM);
	check_eq(count_held(), 0);
	check_stats_say("", "cgroup: not followed, as the program has added a seccomp filter");
	list_grow(NULL, 30 * MiB, MiB);
	set_max(GiB);
	check_stats_say("", " limit:1024M");
	check(!stats_say("", "raise its"), "stats advises raising a limit that was raised");
}

TEST(another_cgroups_limit_is_dropped)
{
	enter_cgroup(32 * MiB);
	keep_a_thread();
	write_file("name", "0::/another\n");
	await(!limit_in_force() && !count_held());
	check_stats_say("", "moved to another cgroup");
}

static void ignore_timer(union sigval value __maybe_unused)
{
}

TEST(after_a_timers_thread_stats_says_what_to_set)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD };
	timer_t timer;

	event.sigev_notify_function = ignore_timer;
	enter_cgroup(32 * MiB);
	check(!timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create: %m");
	keep_a_thread();
	check_eq(count_held(), 0);
	check_stats_say("", "cgroup: never read, as a thread that pcmalloc did not start");
	list_grow(NULL, 30 * MiB, MiB);
	check_stats_say("", " limit:32M");
}

TEST(under_a_low_limit_on_descriptors_it_is_read_once)
{
	enter_cgroup(32 * MiB);
	check(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1002, 1002 }), "%m");
	keep_a_thread();
	check_eq(limit_in_force(), 32 * MiB);
	check_eq(count_held(), 0);
	check_stats_say("--json", "no-descriptors");
}

static void *do_nothing(void *arg)
{
	return arg;
}

TEST(a_pause_after_many_short_threads_is_enough)
{
	enter_cgroup(32 * MiB);
	for (int i = 0; i < 500; i++)
		run_threads(1, do_nothing);
	usleep(100000);
	keep_a_thread();
	check_eq(count_held(), 4);
}

TEST(the_call_that_nears_the_limit_writes_a_dump, .conf = "profile:on,profile_rate:1G,limit:32M")
{
	enter_cgroup(0);
	list_grow(NULL, 20 * MiB, MiB);
	check(!has_dumped(), "it dumped far from the limit");
	xmalloc(10 * MiB);
	check(has_dumped(), "there is no dump");
}
