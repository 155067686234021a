// SPDX-License-Identifier: GPL-2.0
/* A new block has nothing of what an earlier owner of its pages asked of the kernel. */
#include "load.h"
#include "process.h"

#define HUGE (40 * MiB)

static void advise_whole_pages(char *block, size_t size, int advice)
{
	char *start = (char *)round_up((uintptr_t)block, getpagesize());

	if (madvise(start, round_down(size - (start - block), getpagesize()), advice))
		skip("the kernel refuses advice %d", advice);
}

/* Often enough for the policy to keep whatever it can. */
static void own_and_free(size_t size, int advice)
{
	keep_a_thread();
	for (int round = 0; round < 5; round++) {
		char *block = xmalloc(size);

		advise_whole_pages(block, size, advice);
		free(opaque(memset(block, 1, size)));
	}
}

static void check_a_child_reads_the_next(void)
{
	char *block = memset(xmalloc(HUGE), 7, HUGE);
	pid_t pid = fork();

	if (!pid)
		_exit(filled_with(block, 7, HUGE) ? KSFT_PASS : KSFT_FAIL);
	reap(pid);
}

TEST(wipe_on_fork, .one_mode = true)
{
	own_and_free(HUGE, MADV_WIPEONFORK);
	check_a_child_reads_the_next();
}

TEST(dont_fork, .one_mode = true)
{
	own_and_free(HUGE, MADV_DONTFORK);
	check_a_child_reads_the_next();
}

/* The advice then reaches to the end of its mapping, and so does not split it. */
TEST(wipe_on_fork_on_a_block_that_has_shrunk, .one_mode = true)
{
	char *block;

	own_and_free(HUGE, MADV_NORMAL);
	block = memset(xmalloc(2 * HUGE), 1, 2 * HUGE);
	if (madvise((void *)round_down((uintptr_t)block, getpagesize()), 2 * HUGE, MADV_WIPEONFORK))
		skip("the kernel refuses the advice");
	free(opaque(realloc(block, HUGE)));
	check_a_child_reads_the_next();
}

/* These round outwards, to all the pages that the block touches. */
static void leave_locked(char *block)
{
	if (mlock(block, HUGE))
		skip("mlock: %m");
}

static void leave_protected(char *block)
{
	check(!mprotect((void *)round_down((uintptr_t)block, getpagesize()), HUGE, PROT_NONE),
	      "%m");
}

static void leave_guard_marker(char *block)
{
	advise_whole_pages(block + MiB, 128 * KiB, 102);
}

static void leave_lazily_freed(char *block)
{
	advise_whole_pages(block, HUGE, MADV_FREE);
}

static void leave_advice_for_huge_pages(char *block)
{
	advise_whole_pages(block, HUGE, MADV_HUGEPAGE);
}

/* Returns whether the next block had the pages of the last one. */
static bool reused_after(void (*leave)(char *block))
{
	char *block;
	bool reused;

	keep_a_thread();
	for (int round = 0; round < 4; round++) {
		block = memset(xmalloc(HUGE), 1, HUGE);
		leave(opaque(block));
		free(block);
	}
	block = xmalloc(HUGE);
	reused = block[HUGE / 2 + 100];
	check_eq(rollup("LazyFree:") + rollup("Locked:"), 0);
	opaque(memset(block, 2, HUGE));
	return reused;
}

#define STAY_DIRTY .conf = "dirty_decay:1h", .one_mode = true

TEST(a_locked_mapping_is_not_kept, STAY_DIRTY)
{
	check(!reused_after(leave_locked), "it was");
}

TEST(a_protected_mapping_is_not_kept, STAY_DIRTY)
{
	check(!reused_after(leave_protected), "it was");
}

TEST(a_kept_mapping_loses_its_guard_markers, STAY_DIRTY)
{
	check(reused_after(leave_guard_marker), "it was not kept");
}

TEST(a_kept_mapping_is_no_longer_lazily_freed, STAY_DIRTY)
{
	check(reused_after(leave_lazily_freed), "it was not kept");
}

TEST(a_mapping_that_numpy_has_advised_is_kept, STAY_DIRTY)
{
	check(reused_after(leave_advice_for_huge_pages), "it was not");
}

TEST(a_kept_mapping_stays_so_when_it_is_filled_with_zeros, STAY_DIRTY)
{
	size_t before;

	own_and_free(HUGE, MADV_NORMAL);
	free(opaque(memset(xmalloc(HUGE), 0, HUGE)));
	before = fault_count();
	opaque(memset(xmalloc(HUGE), 1, HUGE));
	check(fault_count() - before < 10, "%zu faults", fault_count() - before);
}

/* As numpy does for arrays of 4 MiB and more. */
TEST(advice_for_huge_pages_ends_with_the_array, .one_mode = true)
{
	size_t before;

	own_and_free(24 * MiB, MADV_HUGEPAGE);
	malloc_trim(0);
	before = rss();
	for (int i = 0; i < 200; i++)
		memset(xmalloc(120 * KiB), 1, 100);
	check(rss_above(before) < 4 * MiB, "200 sparse buffers hold %zu KiB",
	      rss_above(before) / KiB);
}

TEST(huge_blocks_in_a_row_are_staggered, .one_mode = true)
{
	uintptr_t last = (uintptr_t)xmalloc(HUGE);

	for (int i = 0; i < 70; i++) {
		uintptr_t block = (uintptr_t)xmalloc(HUGE), apart = (block - last) % 4096;

		check(apart >= 512 && apart <= 4096 - 512, "%lu bytes apart in their pages", apart);
		last = block;
	}
}
