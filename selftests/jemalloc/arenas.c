// SPDX-License-Identifier: GPL-2.0
/* The figures and decay times of single arenas. As portable.c, it must pass on jemalloc itself. */
#include "control.h"

#define ALL MALLCTL_ARENAS_ALL

static unsigned int bin_for(size_t size)
{
	unsigned int bin = 0;

	while (READ(size_t, named("arenas.bin.%u.size", bin)) < size)
		bin++;
	return bin;
}

/* The sums and differences that Redis and Valkey take. */
static void check_sums(unsigned int arena)
{
	size_t small = 0, active = arena_figure(arena, "pactive") * READ(size_t, "arenas.page");

	for (unsigned int bin = 0; bin < READ(unsigned int, "arenas.nbins"); bin++) {
		size_t size = READ(size_t, named("arenas.bin.%u.size", bin));
		u32 each = READ(u32, named("arenas.bin.%u.nregs", bin));
		size_t blocks = bin_figure(arena, bin, "curregs");

		check_eq(READ(size_t, named("arenas.bin.%u.slab_size", bin)) / size, each);
		check(blocks <= each * bin_figure(arena, bin, "curslabs"), "bin %u overflows", bin);
		small += blocks * size;
	}
	check_eq(arena_figure(arena, "small.allocated"), small);
	check(small + arena_figure(arena, "large.allocated") <= active, "too few pages are active");
	check(active <= arena_figure(arena, "resident"), "too little is resident");
}

TEST(a_created_arena_counts_its_own_blocks)
{
	unsigned int arena = READ(unsigned int, "arenas.create"), bin = bin_for(1024);
	u32 each = READ(u32, named("arenas.bin.%u.nregs", bin));
	size_t count = 40 * (size_t)each;
	void **blocks = xmalloc(count * sizeof(*blocks));

	for (size_t i = 0; i < count; i++)
		blocks[i] = mallocx(1024, flags_for(arena));
	check(mallocx(MiB, flags_for(arena)) && mallocx(64 * MiB, flags_for(arena)), "no block");
	list_mixed(MiB);
	refresh();
	check_eq(bin_figure(arena, bin, "curregs"), count);
	check_eq(bin_figure(arena, bin, "curslabs"), 40);
	check_eq(arena_figure(arena, "small.allocated"), count * 1024);
	check_eq(arena_figure(arena, "large.allocated"), 65 * MiB);
	check_eq((arena_figure(arena, "pactive") * getpagesize() - count * 1024) / MiB, 65);

	for (size_t i = 0; i < count; i += 2)
		dallocx(blocks[i], flags_for(arena));
	check_eq(bin_figure(arena, bin, "curregs"), count);
	refresh();
	check_eq(bin_figure(arena, bin, "curregs"), count / 2);
	check_eq(bin_figure(arena, bin, "curslabs"), 40);
	check_sums(arena);

	check_eq(arena_command(arena, "reset"), 0);
	refresh();
	check_eq(arena_figure(arena, "pactive"), 0);
	check_eq(arena_command(arena, "destroy"), 0);
	refresh();
	check_eq(command(named("stats.arenas.%u.pactive", arena)), ENOENT);
}

TEST(arenas_add_up_to_the_whole)
{
	static const char *const figures[] = { "small.allocated", "large.allocated",
					       "pactive",	  "pdirty",
					       "pmuzzy",	  "bins.3.curregs" };
	unsigned int arena = READ(unsigned int, "arenas.create");

	list_free(list_mixed(4 * MiB));
	list_mixed(4 * MiB);
	for (size_t size = 1; size < MiB; size += size / 4 + 1)
		check(mallocx(size, flags_for(arena)), "no block");
	soil(arena, 128 * KiB);
	refresh();
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		check_eq(arena_figure(0, figures[i]) + arena_figure(arena, figures[i]),
			 arena_figure(ALL, figures[i]));
	check_eq(arena_figure(ALL, "small.allocated") + arena_figure(ALL, "large.allocated"),
		 READ(size_t, "stats.allocated"));
	check_eq(arena_figure(ALL, "pactive") * getpagesize(), READ(size_t, "stats.active"));
	check_sums(0);
	check_sums(ALL);
}

TEST(mibs_take_two_numbers)
{
	unsigned int arena = READ(unsigned int, "arenas.create"), bin = bin_for(64);
	size_t mib[8], length = ARRAY_SIZE(mib), size = sizeof(size_t), blocks;

	check(mallocx(64, flags_for(arena)), "no block");
	refresh();
	check_eq(mallctlnametomib("stats.arenas.4096.bins.1.curregs", mib, &length), 0);
	check(length == 6 && mib[2] == ALL && mib[4] == 1, "the numbers are not in place");
	mib[2] = arena;
	mib[4] = bin;
	check_eq(mallctlbymib(mib, length, &blocks, &size, NULL, 0), 0);
	check_eq(blocks, 1);
	mib[4] = 9999;
	check_eq(mallctlbymib(mib, length, &blocks, &size, NULL, 0), ENOENT);
	check_eq(command("stats.arenas.4000.bins.0.curregs"), ENOENT);
}

static void check_decay_default(const char *time)
{
	ssize_t at_start = READ(ssize_t, named("opt.%s", time));
	unsigned int before = READ(unsigned int, "arenas.create"), after;

	check_eq(WRITE(ssize_t, named("arenas.%s", time), -2), EFAULT);
	check_eq(WRITE(ssize_t, named("arenas.%s", time), -1), 0);
	after = READ(unsigned int, "arenas.create");
	check_eq(READ(ssize_t, named("arenas.%s", time)), -1);
	check_eq(READ(ssize_t, named("arena.%u.%s", after, time)), -1);
	check_eq(READ(ssize_t, named("arena.%u.%s", before, time)), at_start);
	check_eq(READ(ssize_t, named("arena.0.%s", time)), at_start);

	check_eq(WRITE(ssize_t, named("arena.%u.%s", after, time), 777), 0);
	check_eq(WRITE(ssize_t, named("arena.0.%s", time), -1), 0);
	refresh();
	check_eq(READ(ssize_t, named("stats.arenas.%u.%s", after, time)), 777);
	check_eq(READ(ssize_t, named("arena.0.%s", time)), -1);
	check_eq(READ(ssize_t, named("arena.%u.%s", before, time)), at_start);
	check_eq(READ(ssize_t, named("opt.%s", time)), at_start);
}

TEST(the_default_decay_is_for_new_arenas)
{
	check_decay_default("dirty_decay_ms");
	check_decay_default("muzzy_decay_ms");
}

TEST(each_arena_keeps_pages_by_its_own_times)
{
	unsigned int keeper = READ(unsigned int, "arenas.create"), other;

	check_eq(WRITE(ssize_t, named("arena.%u.dirty_decay_ms", keeper), -1), 0);
	check_eq(WRITE(ssize_t, "arenas.dirty_decay_ms", 0), 0);
	check_eq(WRITE(ssize_t, "arenas.muzzy_decay_ms", 0), 0);
	other = READ(unsigned int, "arenas.create");
	soil(keeper, 128 * KiB);
	soil(other, 128 * KiB);
	check_eq(free_pages_now(other), 0);
	check_eq(arena_command(0, "purge"), 0);
	check(free_pages_now(keeper) * getpagesize() >= 128 * KiB, "it kept too little");
	check_eq(WRITE(ssize_t, named("arena.%u.muzzy_decay_ms", keeper), 0), 0);
	check_eq(WRITE(ssize_t, named("arena.%u.dirty_decay_ms", keeper), 0), 0);
	check_eq(free_pages_now(keeper), 0);
}
