// SPDX-License-Identifier: GPL-2.0
/* A live block is the program's alone: nothing but the copy in realloc() reads it. */
#include "load.h"
#include "process.h"

#define MADV_GUARD_INSTALL_ 102
#define SIZE (8 * MiB)

static char *whole_pages(char *block)
{
	return (char *)round_up((uintptr_t)block, getpagesize());
}

/* A read would map the zero page, which a userfaultfd then takes for data that has arrived. */
TEST(no_page_of_an_untouched_block_gets_mapped)
{
	static unsigned char mapped[SIZE / 4096];
	char *region = whole_pages(xmalloc(SIZE + getpagesize()));

	for (int i = 0; i < 4; i++) {
		list_grow(NULL, 8 * MiB, 1000);
		free(xmalloc(SIZE));
		xmalloc(SIZE);
	}
	check(!mincore(region, SIZE, mapped), "mincore: %m");
	/* On a host that is set to "always", the last step may be a huge page that blocks share. */
	for (size_t page = 0; page < (SIZE - 2 * MiB) / getpagesize(); page++)
		check(!(mapped[page] & 1), "page %zu is mapped", page);
}

TEST(a_huge_block_with_guard_pages_can_grow, .one_mode = true)
{
	char *slots = memset(xmalloc(64 * MiB), 1, 64 * MiB);

	for (size_t at = MiB; at < 64 * MiB; at += MiB)
		if (madvise(whole_pages(slots + at) - getpagesize(), getpagesize(),
			    MADV_GUARD_INSTALL_))
			skip("guard markers need Linux 6.13");
	slots = opaque(realloc(slots, 128 * MiB));
	check(slots && slots[64 * MiB - MiB / 2] == 1, "the contents were lost");
}

/* Pages are read through futex(), which cannot fault. */
TEST(getting_blocks_reads_none, .one_mode = true)
{
	filter_calls(&(int){ SYS_futex }, 1, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
	for (int i = 0; i < 500; i++)
		memset(xmalloc(i % 2 ? 256 * KiB : 4 * MiB), 0, KiB);
}
