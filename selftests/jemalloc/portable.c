// SPDX-License-Identifier: GPL-2.0
/* What jemalloc's manual promises. It must pass on jemalloc itself, too. */
#include "control.h"

#define for_each_size(size) for (size_t size = 1; (size) < 80 * MiB; (size) += (size) / 2 + 1)

TEST(sizes_and_alignments_agree)
{
	for_each_size(size)
	{
		for (int shift = 0; shift <= 26; shift++) {
			int flags = MALLOCX_LG_ALIGN(shift);
			char *block = opaque(mallocx(size, flags));
			size_t usable = nallocx(size, flags);

			check(block && usable >= size, "size %zu, alignment 2^%d", size, shift);
			check_eq((uintptr_t)block % (1UL << shift), 0);
			check_eq(sallocx(block, flags), usable);
			check_eq(malloc_usable_size(block), usable);
			block[0] = block[usable - 1] = 1;
			if (shift % 3)
				sdallocx(block, shift % 3 == 1 ? size : usable, flags);
			else
				dallocx(block, flags);
		}
	}
}

TEST(impossible_sizes_fail)
{
	static volatile size_t too_big = SIZE_MAX - 100;
	void *block = memset(mallocx(100, 0), 1, 100);

	check_eq(nallocx(too_big, 0), 0);
	check(!mallocx(too_big, 0) && !mallocx(1, MALLOCX_LG_ALIGN(63)), "mallocx succeeded");
	check(!rallocx(block, too_big, 0), "rallocx succeeded");
	check_eq(xallocx(block, too_big, 1000, 0), nallocx(100, 0));
	check(filled_with(block, 1, 100), "the block changed");
	free(block);
}

TEST(zero_covers_the_usable_size)
{
	for_each_size(size)
	{
		size_t usable = nallocx(size, 0);
		void *block;

		dallocx(opaque(memset(mallocx(size, 0), 1, usable)), 0);
		block = mallocx(size, MALLOCX_ZERO);
		check(filled_with(block, 0, usable), "size %zu is not zeroed", size);
		dallocx(block, 0);
	}
}

TEST(rallocx_keeps_zeroes_and_aligns)
{
	char *block = mallocx(1, MALLOCX_ZERO);
	size_t old = 0;
	int shift = 0;

	for_each_size(size)
	{
		shift = (shift + 5) % 17;
		old = sallocx(block, 0);
		memset(block, 1, old);
		dallocx(opaque(memset(mallocx(size, 0), 2, size)), 0);
		block = rallocx(block, size, MALLOCX_ZERO | MALLOCX_LG_ALIGN(shift));
		check_eq((uintptr_t)block % (1UL << shift), 0);
		check(filled_with(block, 1, min_size(old, size)), "size %zu lost bytes", size);
		if (sallocx(block, 0) > old)
			check(filled_with(block + old, 0, sallocx(block, 0) - old),
			      "size %zu is not zeroed", size);
	}
	block = rallocx(block, 10, 0);
	check(filled_with(block, 1, 10) && sallocx(block, 0) < 100, "it did not shrink");
	free(block);
}

TEST(resized_blocks_have_the_size_of_new_ones)
{
	static const int percents[] = { 99, 90, 80, 55, 10, 101, 110 };

	for_each_size(size)
	{
		for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
			size_t resized = size * percents[i] / 100 ?: 1;
			char *block = mallocx(size, 0);

			block[0] = 7;
			block = rallocx(block, resized, 0);
			check_eq(sallocx(block, 0), nallocx(resized, 0));
			check_eq(block[0], 7);
			sdallocx(block, resized, 0);
		}
	}
}

TEST(aligned_alloc_refuses_bad_alignments)
{
	static const size_t bad[] = { 0, 3, 24, 4097, SIZE_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		errno = 0;
		check(!aligned_alloc(bad[i], 48), "%zu was accepted", bad[i]);
		check_eq(errno, EINVAL);
	}
	for (size_t alignment = 1; alignment <= MiB; alignment *= 2) {
		void *block = opaque(aligned_alloc(alignment, 100));

		check(block && !((uintptr_t)block % alignment), "%p for %zu", block, alignment);
		free(block);
	}
}

TEST(large_sizes_follow_the_bins)
{
	unsigned int count = READ(unsigned int, "arenas.nlextents");
	unsigned int bins = READ(unsigned int, "arenas.nbins");
	size_t last = READ(size_t, named("arenas.bin.%u.size", bins - 1));

	for (unsigned int i = 0; i < count; i++) {
		size_t size = READ(size_t, named("arenas.lextent.%u.size", i));

		check(size > last && size <= last + last / 4, "%zu follows %zu", size, last);
		check_eq(nallocx(size, 0), size);
		last = size;
	}
	check_eq(nallocx(last + 1, 0), 0);
	check_eq(command(named("arenas.lextent.%u.size", count + 1)), ENOENT);
}

static void set_malloc_conf(void)
{
	setenv("MALLOC_CONF",
	       "abort:true,junk:true,zero:false,dss:primary,prof:true,prof_active:false,"
	       "lg_prof_sample:20,tcache_max:8192,background_thread:false",
	       1);
}

/* Those that Rust's tikv-jemalloc-ctl reads, with the types that it expects. */
TEST(settings_read_back, .before_exec = set_malloc_conf)
{
	check(READ(bool, "opt.abort") && !READ(bool, "opt.zero"), "abort or zero");
	check(!strcmp(READ(char *, "opt.junk"), "true"), "junk");
	check(!strcmp(READ(char *, "opt.dss"), "primary"), "dss");
	check(!strcmp(READ(char *, "arena.0.dss"), "primary"), "the arena's dss");
	check(!strcmp(READ(char *, "config.malloc_conf"), ""), "the built-in settings");
	check(READ(bool, "opt.tcache") && READ(bool, "thread.tcache.enabled"), "tcache");
	check_eq(READ(size_t, "opt.tcache_max"), 8192);
	check(READ(bool, "opt.prof") && !READ(bool, "opt.prof_active"), "prof");
	check(!READ(bool, "opt.prof_final") && !READ(bool, "opt.prof_leak"), "dumps at exit");
	check_eq(READ(ssize_t, "opt.lg_prof_interval"), -1);
	check_eq(WRITE(size_t, "max_background_threads", 1), 0);
	check_eq(READ(size_t, "max_background_threads"), 1);

	check_eq(WRITE(size_t, "prof.reset", 12), 0);
	check_eq(command("prof.reset"), 0);
	check_eq(READ(size_t, "prof.lg_sample"), 12);
	check_eq(READ(size_t, "opt.lg_prof_sample"), 20);
	check_eq(WRITE(bool, "background_thread", true), 0);
	check(!READ(bool, "opt.background_thread"), "opt.background_thread changed");
}

static void set_numbers(void)
{
	setenv("MALLOC_CONF",
	       "dirty_decay_ms:0x1Ff,muzzy_decay_ms:010,lg_prof_sample:+21,lg_tcache_max:0XD", 1);
}

TEST(numbers_are_read_as_in_c, .before_exec = set_numbers)
{
	check_eq(READ(ssize_t, "opt.dirty_decay_ms"), 511);
	check_eq(READ(ssize_t, "opt.muzzy_decay_ms"), 8);
	check_eq(READ(size_t, "opt.lg_prof_sample"), 21);
	check_eq(READ(size_t, "opt.tcache_max"), 8192);
}

TEST(xallocx_stays_in_place)
{
	char *block = memset(mallocx(4 * MiB, 0), 1, 4 * MiB);
	size_t small = xallocx(block, MiB, 0, 0), large;

	/* A block that is watched keeps its red zone where it is. */
	if (strstr(getenv("PCMALLOC_CONF") ?: "", "check:on")) {
		check_eq(small, 4 * MiB);
		check_eq(xallocx(block, 5 * MiB, 0, 0), 4 * MiB);
		sdallocx(block, small, 0);
		return;
	}
	check_eq(small, MiB);
	large = xallocx(block, 2 * MiB, MiB, MALLOCX_ZERO);
	check(large >= 2 * MiB && large <= 3 * MiB, "it grew to %zu", large);
	check_eq(sallocx(block, 0), large);
	check(filled_with(block, 1, small) && filled_with(block + small, 0, large - small),
	      "wrong contents");
	sdallocx(block, large, 0);

	block = mallocx(100, 0);
	check_eq(xallocx(block, 1000, 0, 0), nallocx(100, 0));
	dallocx(block, 0);
}

TEST(thread_caches_are_accepted)
{
	unsigned int cache = READ(unsigned int, "tcache.create");

	dallocx(memset(mallocx(100, MALLOCX_TCACHE(cache)), 1, 100), MALLOCX_TCACHE(cache));
	dallocx(memset(mallocx(100, MALLOCX_ARENA(0)), 1, 100), MALLOCX_TCACHE_NONE);
	check_eq(WRITE(unsigned int, "tcache.flush", cache), 0);
	check_eq(WRITE(unsigned int, "tcache.destroy", cache), 0);
	check_eq(command("thread.tcache.flush"), 0);
}

TEST(statistics_follow_the_epoch)
{
	size_t before = allocated_now(), size = sizeof(u64);
	u64 old_epoch = READ(u64, "epoch"), epoch = 1;
	void *block = memset(mallocx(8 * MiB, 0), 1, 8 * MiB);

	check_eq(READ(size_t, "stats.allocated"), before);
	check_eq(mallctl("epoch", &epoch, &size, &epoch, size), 0);
	check_eq(epoch, old_epoch + 1);
	check_eq((READ(size_t, "stats.allocated") - before + MiB / 2) / MiB, 8);
	check(READ(size_t, "stats.active") >= READ(size_t, "stats.allocated"), "active");
	check(READ(size_t, "stats.resident") > READ(size_t, "stats.active"), "resident");
	check(READ(size_t, "stats.mapped") > READ(size_t, "stats.active"), "mapped");
	check(READ(size_t, "stats.metadata") > 0, "metadata");
	dallocx(block, 0);
	check_eq(arena_command(MALLCTL_ARENAS_ALL, "purge"), 0);
	check(allocated_now() < before + MiB, "the block still counts");
	check(READ(size_t, "stats.retained") >= 8 * MiB, "its addresses are not retained");
}

TEST(purge_lowers_rss)
{
	unsigned int all[] = { 0, MALLCTL_ARENAS_ALL, READ(unsigned int, "arenas.narenas") };

	/* Or jemalloc's decay may get to the pages first. */
	check_eq(WRITE(ssize_t, "arena.0.dirty_decay_ms", -1), 0);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		size_t before;

		/* Beside a live heap, an allocator keeps some free pages. */
		list_grow(NULL, 32 * MiB, 1000);
		list_free(list_grow(NULL, 3 * MiB, 1000));
		check_eq(arena_command(all[i], "decay"), 0);
		before = rss();
		check_eq(arena_command(all[i], "purge"), 0);
		check(rss() + 2 * MiB < before, "RSS went from %zu to %zu", before, rss());
	}
}

TEST(created_arenas_go_with_their_blocks)
{
	unsigned int count = READ(unsigned int, "arenas.narenas");
	unsigned int arena = READ(unsigned int, "arenas.create");
	int flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
	size_t before = allocated_now();

	check_eq(arena, count);
	check_eq(READ(unsigned int, "arenas.narenas"), count + 1);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 1000; i++)
			memset(rallocx(mallocx(10, flags), 10000, flags), 1, 10000);
		check(allocated_now() > before + 9 * MiB, "the blocks do not count");
		check_eq(arena_command(arena, "purge"), 0);
		if (round)
			check_eq(arena_command(arena, "destroy"), 0);
		else
			check_eq(arena_command(arena, "reset"), 0);
	}
	check(allocated_now() < before + MiB, "the blocks still count");
	check_eq(arena_command(arena, "destroy"), EFAULT);
	check_eq(arena_command(0, "destroy"), EFAULT);
	check_eq(arena_command(MALLCTL_ARENAS_ALL, "destroy"), EFAULT);
	check_eq(READ(unsigned int, "arenas.create"), arena);
}

TEST(mibs_take_any_number)
{
	unsigned int bins = READ(unsigned int, "arenas.nbins");
	size_t mib[8], length = ARRAY_SIZE(mib), size = sizeof(size_t), last = 0, value;

	check_eq(mallctlnametomib("arenas.bin.0.size", mib, &length), 0);
	check_eq(length, 4);
	for (mib[2] = 0; mib[2] < bins; mib[2]++, last = value) {
		check_eq(mallctlbymib(mib, length, &value, &size, NULL, 0), 0);
		check_eq(nallocx(last + 1, 0), value);
	}
	mib[2] = 9999;
	check_eq(mallctlbymib(mib, length, &value, &size, NULL, 0), ENOENT);
	check_eq(mallctlnametomib("arena.0.purge", mib, &length), 0);
	mib[1] = MALLCTL_ARENAS_ALL;
	check_eq(mallctlbymib(mib, length, NULL, NULL, NULL, 0), 0);
	check_eq(mallctlbymib(mib, length - 1, NULL, NULL, NULL, 0), ENOENT);
}

TEST(settings_change)
{
	bool value = false;
	size_t size = sizeof(value);

	check_eq(WRITE(bool, "background_thread", true), 0);
	check_eq(mallctl("background_thread", &value, &size, &(bool){ false }, size), 0);
	check(value && !READ(bool, "background_thread"), "background_thread did not follow");
	check_eq(WRITE(ssize_t, "arena.0.dirty_decay_ms", 1234), 0);
	check_eq(READ(ssize_t, "arena.0.dirty_decay_ms"), 1234);
	check_eq(WRITE(ssize_t, "arena.0.dirty_decay_ms", -2), EFAULT);
	check_eq(READ(size_t, "arenas.page"), getpagesize());
	check(!strncmp(READ(const char *, "version"), "5.", 2), "not version 5");
}

TEST(mallctl_refuses_misuse)
{
	static const char *const unknown[] = { "",
					       "stats",
					       "stats.allocatedx",
					       "arena..purge",
					       "arena.4000.purge",
					       "arena.18446744073709551616.purge" };
	size_t size = 1, value = 0;

	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
		check_eq(command(unknown[i]), ENOENT);
	check_eq(mallctl("stats.allocated", &value, &size, NULL, 0), EINVAL);
	check_eq(WRITE(size_t, "stats.allocated", 1), EPERM);
	check_eq(WRITE(char, "epoch", 1), EINVAL);
	check_eq(WRITE(int, "arena.0.purge", 1), EPERM);
	check_eq(mallctl("thread.tcache.flush", &value, &size, NULL, 0), EPERM);
	check_eq(command("tcache.flush"), EINVAL);
}

static void append(void *stream, const char *text)
{
	fputs(text, stream);
}

TEST(statistics_print)
{
	for (int json = 0; json < 2; json++) {
		char *text;
		size_t size;
		FILE *stream = open_memstream(&text, &size);

		malloc_message = append;
		malloc_stats_print(json ? append : NULL, stream, json ? "J" : NULL);
		fclose(stream);
		check(strcasestr(text, "allocated") && (text[0] == '{') == json, "%s", text);
		free(text);
	}
}
