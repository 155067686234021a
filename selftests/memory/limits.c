// SPDX-License-Identifier: GPL-2.0
/* The allocator reserves little, so it lives under RLIMIT_AS and mlockall(), and survives running out. */
#include <sys/resource.h>

#include "load.h"
#include "process.h"

#define LIMIT (512 * MiB)

static void set_limit(void)
{
	const struct rlimit limit = { LIMIT, LIMIT };

	check(!setrlimit(RLIMIT_AS, &limit), "setrlimit: %m");
}

static void exhaust(size_t size)
{
	void **block, *head = NULL;
	size_t total = 0;

	for (errno = 0; (block = opaque(malloc(size))); errno = 0) {
		*block = head;
		head = block;
		total += size;
	}
	check_eq(errno, ENOMEM);
	check(total >= LIMIT / 2, "only %zu MiB in blocks of %zu KiB", total / MiB, size / KiB);
	list_free(head);
}

static void *allocate(void *arg)
{
	churn(2000);
	return arg;
}

/* The space freed after running out serves blocks of another size. */
static void run_out(void)
{
	pthread_join(spawn_on(8 * MiB, allocate, NULL), NULL);
	exhaust(32 * KiB);
	exhaust(4 * MiB);
	exhaust(16 * KiB);
	churn(2000);
}

TEST(address_limit_inherited, .before_exec = set_limit)
{
	run_out();
}

TEST(address_limit_set_later)
{
	churn(2000);
	set_limit();
	run_out();
}

/* The kernel may refuse to move the block although a copy fits. Nothing may be lost by trying. */
TEST(realloc_near_address_limit, .before_exec = set_limit, .one_mode = true)
{
	char *block = xmalloc(128 * MiB), *neighbour = xmalloc(32 * MiB);

	block[0] = 1;
	block = realloc(block, 256 * MiB);
	check(block && block[0] == 1, "realloc failed with room for a copy");
	free(block);
	free(neighbour);
	free(xmalloc(400 * MiB));
}

/* Frees a block that stays mapped for the next, and then allows only @room more addresses. */
static void keep_block_and_limit(size_t size, size_t room)
{
	size_t before = proc_number("/proc/self/status", "VmSize:") * KiB;
	const struct rlimit limit = { before + room, before + room };

	for (int i = 0; i < 3; i++)
		free(opaque(memset(xmalloc(size), 1, size)));
	check(proc_number("/proc/self/status", "VmSize:") * KiB >= before + size,
	      "the block was not kept");
	check(!setrlimit(RLIMIT_AS, &limit), "setrlimit: %m");
}

TEST(a_kept_huge_block_makes_way_for_calloc, .one_mode = true)
{
	keep_block_and_limit(45 * MiB, 80 * MiB);
	check(opaque(calloc(1, 70 * MiB)), "calloc failed");
}

TEST(and_for_a_block_that_grows, .one_mode = true)
{
	void *block = xmalloc(100 * MiB);

	keep_block_and_limit(45 * MiB, 55 * MiB);
	check(opaque(realloc(block, 140 * MiB)), "realloc failed");
}

/* What mlockall() would pin, and strict overcommit would charge. */
TEST(small_heap_maps_little)
{
	long mapped;

	list_free(list_mixed(4 * MiB));
	mapped = proc_number("/proc/self/status", "VmData:");
	check(mapped * KiB <= 128 * MiB, "%ld KiB are mapped after using 4 MiB", mapped);
}

static void *dirty_then_calloc(void *arg)
{
	for (int round = 0; round < 10; round++) {
		list_free(list_mixed(16 * MiB));
		for (size_t size = 100; size < 8 * MiB; size *= 3) {
			char *block = opaque(calloc(1, size));

			check(block && filled_with(block, 0, size), "calloc(1, %zu) failed", size);
			free(memset(block, 0xa5, size));
		}
		check(rss() <= 256 * MiB, "Rss is %zu MiB with 32 MiB live", rss() / MiB);
		malloc_trim(0);
	}
	return arg;
}

/* madvise() fails on locked pages. */
TEST(locked_memory_is_reused)
{
	void *probe;

	if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT))
		skip("mlockall: %m");
	probe = mmap(NULL, GiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (probe == MAP_FAILED)
		skip("RLIMIT_MEMLOCK is too low");
	munmap(probe, GiB);
	run_threads(2, dirty_then_calloc);
}
