// SPDX-License-Identifier: GPL-2.0
/* Each bug gets its report, and correct programs get none. */
#include "reports.h"

static void read_victim(void)
{
	(void)((volatile char *)victim)[victim_offset];
}

static void free_victim(void)
{
	free(victim + victim_offset);
}

static void write_then_free(void)
{
	write_victim();
	free(victim);
}

static void write_then_realloc(void)
{
	write_victim();
	opaque(realloc(victim, victim_size + 1));
}

TEST(overflow, .conf = ALL)
{
	for (size_t size = 48; size < MiB; size *= 25) {
		choose_victim(size, false);
		expect_report(write_victim, size, SIGSEGV, "overflow: " WRITE);
		expect_in_output("accessed by thread");
		expect_report(read_victim, size + 100, SIGSEGV, "overflow: " READ);
		free(victim);
	}
}

TEST(underflow, .conf = ALL)
{
	choose_victim(48, true);
	expect_report(read_victim, -1, SIGSEGV, "underflow: " READ);
}

TEST(slack, .conf = ALL)
{
	choose_victim(13, false);
	expect_report(write_then_free, 13, SIGABRT, "overflow: an earlier write");
	expect_report(write_then_realloc, 15, SIGABRT, "overflow: an earlier write");
	expect_report(write_then_free, -9, SIGABRT, "underflow: an earlier write");
	choose_victim(13, true);
	expect_report(write_then_free, 2000, SIGABRT, "overflow: an earlier write");
}

TEST(after_free, .conf = ALL ",profile:on,profile_rate:1")
{
	choose_victim(100, false);
	expect_report(free_victim, 16, SIGABRT, "invalid free: free");
	free(victim);
	for (int i = 0; i < 500; i++)
		free(xmalloc(100));
	expect_report(read_victim, 7, SIGSEGV, "use after free: " READ);
	expect_in_output("freed by thread");
	expect_report(free_victim, 0, SIGABRT, "double free: free");
}

TEST(checked_overflow, .conf = "check:on")
{
	static const size_t sizes[] = { 0, 1, 16, 4096, 32 * KiB, MiB, 40 * MiB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		victim = xmalloc(victim_size = sizes[i]);
		expect_report(write_then_free, sizes[i], SIGABRT, "overflow: an earlier write");
		expect_report(write_then_realloc, sizes[i] + 15, SIGABRT,
			      "overflow: an earlier write");
		free(victim);
	}
	victim = xmalloc(victim_size = 100);
	free(victim);
	expect_report(free_victim, 0, SIGABRT, "double free: free");
	expect_in_output("freed by thread");
}

static void *use_every_byte(void *unused)
{
	unsigned int seed = gettid();
	char *blocks[64] = { 0 };

	for (int i = 0; i < 2000; i++) {
		size_t size = 1 + rand_r(&seed) % (i % 50 ? 300 : 100000), slot = i % 64;
		size_t kept = min_size(malloc_usable_size(blocks[slot]), size);
		size_t alignment = 16UL << rand_r(&seed) % 10;

		if (i % 3) {
			blocks[slot] = realloc(blocks[slot], size);
			check(filled_with(blocks[slot], slot, kept), "realloc lost the contents");
		} else {
			free(blocks[slot]);
			blocks[slot] = i % 2 ? calloc(size, 1) : memalign(alignment, size);
			check(i % 2 ? filled_with(blocks[slot], 0, size) :
				      !((uintptr_t)blocks[slot] % alignment),
			      "not zeroed, or not aligned");
		}
		memset(blocks[slot], slot, malloc_usable_size(blocks[slot]));
	}
	for (int i = 0; i < 64; i++)
		free(blocks[i]);
	return unused;
}

static void use_in_threads(void)
{
	pthread_t threads[4];

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		check_eq(pthread_create(&threads[i], NULL, use_every_byte, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}

TEST(correct_use, .conf = ALL)
{
	use_in_threads();
}

TEST(correct_use_checked, .conf = "check:on,junk:on,guard:on,guard_rate:4K")
{
	use_in_threads();
}

TEST(pool_is_bounded_and_recovers, .conf = ALL)
{
	static char *blocks[5000];
	size_t before = rollup("Anonymous:"), guarded = 0;
	long mappings = mapping_count();

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		guarded += is_guarded(blocks[i] = xmalloc(13));
	check(guarded >= 2 * MiB / getpagesize(), "only %zu were guarded", guarded);
	check(rollup("Anonymous:") - before <= 4 * MiB, "the pool takes over 4 MiB");
	check(mapping_count() - mappings < 1600, "too many mappings");
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		free(blocks[i]);
	check(mapping_count() - mappings < 20, "the mappings did not merge again");
	check(is_guarded(xmalloc(13)), "the pool stayed full");
}

TEST(immortal_blocks_leave_room, .conf = "guard:on,guard_rate:2")
{
	for (int i = 0; i < 5000; i++)
		xmalloc(13);
	check(is_guarded(opaque(malloc(13))), "one place took the whole pool");
}

static int count_guarded(int blocks)
{
	int guarded = 0;

	while (blocks--) {
		void *block = xmalloc(99);

		guarded += is_guarded(block);
		free(block);
	}
	return guarded;
}

TEST(rate_is_followed_live)
{
	int guarded;

	check_eq(count_guarded(1000), 0);
	check_eq(pcmalloc_ctl("guard_rate", NULL, "99000"), 0);
	check_eq(pcmalloc_ctl("guard", NULL, "on"), 0);
	guarded = count_guarded(1000000);
	check(guarded > 850 && guarded < 1150, "%d were guarded, not about 1000", guarded);
	check_eq(pcmalloc_ctl("guard", NULL, "off"), 0);
	check_eq(count_guarded(100000), 0);
}
