// SPDX-License-Identifier: GPL-2.0
/* How jemalloc's names map onto pcmalloc's. */
#include <pcmalloc.h>

#include "../statistics/confine.h"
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
	check_eq(allocated_now(), own_value("bytes.allocated"));
	check_eq(READ(size_t, "stats.metadata"), own_value("bytes.metadata"));
	check_eq(READ(size_t, "stats.mapped") + READ(size_t, "stats.retained"),
		 own_value("bytes.mapped"));
	check_eq(command("thread.allocated"), ENOENT);
	check_eq(command("stats.arenas.0.small.nmalloc"), ENOENT);
}

static void append(void *text, const char *more)
{
	snprintf((char *)text + strlen(text), 16 * KiB - strlen(text), "%s", more);
}

/* As Redis's MEMORY MALLOC-STATS does, in a unit of systemd's. */
TEST(statistics_work_in_a_service)
{
	static char text[16 * KiB];

	list_mixed(8 * MiB);
	confine_to_statistics_calls();
	malloc_stats_print(append, text, NULL);
	check(strstr(text, "source: pagemap") || strstr(text, "source: module"), "%s", text);
	check(allocated_now() >= 8 * MiB, "too little is allocated");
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
	check_eq(own_value("purge_thread"), false);
	check_eq(own_value("cache_max_size"), 4 * KiB);
	check_eq(own_value("dss"), true);
	check_eq(own_value("huge_pages"), false);
	check_eq(own_value("profile"), false);
	check_eq(own_value("profile_rate"), 128 * KiB);
}

TEST(profile_is_dumped)
{
	char path[] = "/tmp/pcmalloc-profile-XXXXXX", text[128] = "";
	int fd = mkstemp(path);
	size_t bytes;

	check(!READ(bool, "prof.active"), "sampling is on");
	check_eq(WRITE(bool, "prof.active", true), 0);
	for (int i = 0; i < 40000; i++)
		check(mallocx(4000, i % 2 ? MALLOCX_ALIGN(64) : 0), "no block");
	check_eq(WRITE(char *, "prof.dump", path), 0);
	unlink(path);
	check(read(fd, text, sizeof(text) - 1) > 0 && !strncmp(text, "heap profile: ", 14), "%s",
	      text);
	bytes = strtoul(strchr(text + 14, ':') + 1, NULL, 10);
	check(bytes > 80 * MiB && bytes < 320 * MiB, "the profile has %zu bytes", bytes);
	check_eq(WRITE(char *, "prof.dump", "/no/such/place"), EFAULT);
}
