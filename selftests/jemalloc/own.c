// SPDX-License-Identifier: GPL-2.0
/* How jemalloc's names map onto pcmalloc's. */
#include <linux/filter.h>
#include <pcmalloc.h>
#include <sys/prctl.h>

#include "control.h"

#pragma weak pcmalloc_ctl

const char *malloc_conf = "narenas:3,percpu_arena:disabled,muzzy_decay_ms:700";

static u64 own_value(const char *name)
{
	u64 value;

	check(pcmalloc_ctl, "pcmalloc is not preloaded");
	check_eq(pcmalloc_ctl(name, &value, NULL), 0);
	return value;
}

TEST(figures_are_pcmallocs)
{
	list_mixed(8 * MiB);
	free(xmalloc(100 * KiB));
	check_eq(allocated_now(), own_value("bytes.allocated"));
	check_eq(READ(size_t, "stats.metadata"), own_value("bytes.metadata"));
	check_eq(READ(size_t, "stats.mapped") + READ(size_t, "stats.retained"),
		 own_value("bytes.mapped"));
	check_eq(arena_figure(0, "tcache_bytes"), own_value("bytes.cached"));
	check_eq(READ(size_t, "stats.active") - READ(size_t, "stats.allocated"),
		 own_value("bytes.cached") + own_value("bytes.fragmented"));
	check_eq(command("thread.allocated"), ENOENT);
	check_eq(command("stats.arenas.0.small.nmalloc"), ENOENT);
}

static void *trade_blocks(void *arena)
{
	int flags = flags_for(*(unsigned int *)arena);

	while (running())
		dallocx(opaque(mallocx(32 * KiB, flags)), flags);
	return NULL;
}

/* An arena that is nearly empty has no slack to hide counters that were read apart. */
TEST(sums_hold_while_a_thread_allocates)
{
	unsigned int arena = READ(unsigned int, "arenas.create");
	unsigned int bin = READ(unsigned int, "arenas.nbins") - 1;
	u32 each = READ(u32, named("arenas.bin.%u.nregs", bin));
	pthread_t thread = spawn(trade_blocks, &arena);

	for (int i = 0; i < 30000; i++) {
		refresh();
		check(arena_figure(arena, "small.allocated") <=
			      arena_figure(arena, "pactive") * getpagesize(),
		      "too few pages are active");
		check(bin_figure(arena, bin, "curregs") <=
			      each * bin_figure(arena, bin, "curslabs"),
		      "the bin overflows");
	}
	stop_threads(&thread, 1);
}

static void append(void *text, const char *more)
{
	snprintf((char *)text + strlen(text), 16 * KiB - strlen(text), "%s", more);
}

/* As Redis's MEMORY MALLOC-STATS does, in a sandbox that was made for jemalloc. */
TEST(statistics_work_under_a_strict_filter)
{
	static const int calls[] = { SYS_mmap, SYS_munmap, SYS_write, SYS_exit_group };
	static char text[16 * KiB];
	const char *resident;

	list_mixed(8 * MiB);
	filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
	malloc_stats_print(append, text, "J");
	resident = strstr(text, "\"resident\":");
	check(resident && strtoul(strchr(resident, ':') + 1, NULL, 10) >= 8 * MiB, "%s", text);
	check(allocated_now() >= 8 * MiB, "too little is allocated");
}

static void fill_heap_or_die_of_huge_pages(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_HUGEPAGE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	check_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	check_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
	list_grow(NULL, 32 * MiB, 200);
	xmalloc(64 * MiB);
}

static bool asks_for_huge_pages(void)
{
	struct outcome outcome;

	if (getpagesize() != 4096)
		skip("huge pages are used only over pages of 4 KiB");
	capture(fill_heap_or_die_of_huge_pages, &outcome);
	check(!outcome.status || WTERMSIG(outcome.status) == SIGSYS, "%s", outcome.output);
	return outcome.status;
}

static void set_thp_default(void)
{
	setenv("MALLOC_CONF", "thp:always,thp:default", 1);
}

static void set_thp_always(void)
{
	setenv("MALLOC_CONF", "thp:always", 1);
}

TEST(no_huge_pages_by_default)
{
	check(!asks_for_huge_pages(), "it asked for them");
}

TEST(thp_default_is_auto, .before_exec = set_thp_default)
{
	check_eq(own_value("huge_pages"), 2);
	check(!strcmp(READ(char *, "opt.thp"), "default"), "opt.thp");
}

TEST(huge_pages_with_thp_always, .before_exec = set_thp_always)
{
	check(asks_for_huge_pages(), "it asked for none");
	check(!strcmp(READ(char *, "opt.thp"), "always"), "opt.thp");
}

TEST(huge_pages_by_our_own_option, .conf = "huge_pages:auto")
{
	check(asks_for_huge_pages(), "it asked for none");
}

/* The helper keeps a clock for each arena. Up to 1 MiB is always kept, so only decay takes these. */
TEST(arenas_decay_in_their_own_time, .conf = "dirty_decay:1h,lazy_decay:0,purge_thread:always")
{
	unsigned int slow = READ(unsigned int, "arenas.create"), quick;
	size_t size = 288 * KiB;

	check_eq(WRITE(ssize_t, "arenas.dirty_decay_ms", 50), 0);
	quick = READ(unsigned int, "arenas.create");
	soil(0, size);
	soil(slow, size);
	soil(quick, size);
	await(!free_pages_now(quick));
	check(free_pages_now(0) && free_pages_now(slow), "the others decayed too");
	check_eq(WRITE(ssize_t, "arena.4096.dirty_decay_ms", 60), 0);
	soil(0, size);
	soil(slow, size);
	await(!free_pages_now(0) && !free_pages_now(slow));
}

TEST(lazy_pages_are_muzzy, .conf = "dirty_decay:0,lazy_decay:1h,purge_thread:always")
{
	unsigned int arena = READ(unsigned int, "arenas.create");

	soil(arena, 512 * KiB);
	refresh();
	check(arena_figure(arena, "pmuzzy") * getpagesize() >= 512 * KiB, "too few are muzzy");
	check_eq(arena_figure(MALLCTL_ARENAS_ALL, "pmuzzy") * getpagesize(),
		 own_value("bytes.lazy"));
}

TEST(extent_hooks_are_refused)
{
	static extent_hooks_t hooks;
	unsigned int arena;
	size_t size = sizeof(arena);

	check_eq(mallctl("arenas.create", &arena, &size, &(void *){ &hooks }, sizeof(void *)),
		 EPERM);
	check_eq(READ(unsigned int, "arenas.narenas"), 1);
}

static void set_malloc_conf(void)
{
	setenv("MALLOC_CONF",
	       "dirty_decay_ms:-1,muzzy_decay_ms:50,background_thread:false,lg_tcache_max:12,"
	       "junk:alloc,dss:primary,thp:never,prof_active:false,prof:true,lg_prof_sample:17",
	       1);
}

TEST(reads_malloc_conf)
{
	check_eq(own_value("arenas"), 3);
	check_eq(own_value("lazy_decay"), 700);
}

TEST(later_sources_win, .before_exec = set_malloc_conf, .conf = "junk:off")
{
	check_eq(own_value("arenas"), 3);
	check_eq(own_value("lazy_decay"), 50);
	check_eq(own_value("junk"), false);
	check_eq(own_value("dirty_decay"), 24 * 3600 * 1000);
	check_eq(READ(ssize_t, "opt.dirty_decay_ms"), -1);
	check_eq(own_value("purge_thread"), false);
	check_eq(own_value("cache_max_size"), 4 * KiB);
	check_eq(own_value("dss"), true);
	check_eq(own_value("huge_pages"), false);
	check_eq(own_value("profile"), false);
	check_eq(own_value("profile_rate"), 128 * KiB);
}

static void undo_narenas(void)
{
	setenv("MALLOC_CONF", "narenas:default,tcache_max:16K", 1);
}

TEST(default_arenas_and_sizes_with_units, .before_exec = undo_narenas)
{
	check_eq(own_value("arenas"), 0);
	check_eq(own_value("cache_max_size"), 16 * KiB);
}

static size_t bytes_in_profile(void)
{
	char path[] = "/tmp/pcmalloc-profile-XXXXXX", text[128] = "";
	int fd = mkstemp(path);

	check_eq(WRITE(char *, "prof.dump", path), 0);
	unlink(path);
	check(read(fd, text, sizeof(text) - 1) > 0 && !strncmp(text, "heap profile: ", 14), "%s",
	      text);
	close(fd);
	return strtoul(strchr(text + 14, ':') + 1, NULL, 10);
}

TEST(profile_is_dumped)
{
	size_t bytes;

	check(!READ(bool, "prof.active"), "sampling is on");
	check_eq(WRITE(bool, "prof.active", true), 0);
	for (int i = 0; i < 40000; i++)
		check(mallocx(4000, i % 2 ? MALLOCX_ALIGN(64) : 0), "no block");
	bytes = bytes_in_profile();
	check(bytes > 80 * MiB && bytes < 320 * MiB, "the profile has %zu bytes", bytes);
	check_eq(WRITE(char *, "prof.dump", "/no/such/place"), EFAULT);
}

/* Blocks of this size are always sampled, and stand for just themselves. */
TEST(profile_outlasts_a_pause_but_not_a_reset, .conf = "profile:on,profile_rate:1M")
{
	void *first = xmalloc(16 * MiB), *second = xmalloc(8 * MiB);

	check_eq(WRITE(bool, "prof.active", false), 0);
	xmalloc(32 * MiB);
	check_eq(bytes_in_profile() / (8 * MiB), 3);
	free(second);
	check_eq(WRITE(bool, "prof.active", true), 0);
	check_eq(bytes_in_profile() / (8 * MiB), 2);
	xmalloc(64 * MiB);
	check_eq(bytes_in_profile() / (8 * MiB), 10);

	check_eq(command("prof.reset"), 0);
	check_eq(bytes_in_profile() / (8 * MiB), 0);
	xmalloc(8 * MiB);
	free(first);
	check_eq(bytes_in_profile() / (8 * MiB), 1);
}
