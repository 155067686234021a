// SPDX-License-Identifier: GPL-2.0
/* Correct programs get no report, and guarding keeps to its bounds and its rate. */
#include "reports.h"

static void *use_every_byte(void *index __maybe_unused)
{
	unsigned int seed = new_seed();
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
	return NULL;
}

TEST(correct_use, .conf = ALL)
{
	run_threads(4, use_every_byte);
}

TEST(correct_use_checked, .conf = "check:on,junk:on,guard:on,guard_rate:4K")
{
	run_threads(4, use_every_byte);
}

TEST(system_calls_fill_guarded_blocks, .conf = ALL)
{
	int zeroes = open("/dev/zero", O_RDONLY);

	for (size_t size = 1; size < 100000; size = size * 5 + 2) {
		char *block = memset(xmalloc(size), 1, size);

		check_eq(read(zeroes, block, size), size);
		check(filled_with(block, 0, size), "the kernel's bytes are not there");
		free(block);
	}
}

static void *keep_guarding(void *unused)
{
	while (running())
		free(xmalloc(13));
	return unused;
}

static void free_inherited_then_guard(void)
{
	check(filled_with(victim, 7, victim_size), "the child lost the contents");
	free(victim);
	check(is_guarded(xmalloc(13)), "the child guards nothing");
}

TEST(fork_while_guarding, .conf = ALL)
{
	pthread_t threads[] = { spawn(keep_guarding, NULL), spawn(keep_guarding, NULL) };

	choose_victim(13, false);
	memset(victim, 7, victim_size);
	for (int i = 0; i < 30; i++) {
		capture(free_inherited_then_guard, &outcome);
		check(!outcome.status, "status %#x: %s", outcome.status, outcome.output);
	}
	stop_threads(threads, ARRAY_SIZE(threads));
}

TEST(refused_pages_give_plain_blocks, .conf = ALL)
{
	void *guarded = xmalloc(13);

	refuse_call(SYS_mprotect, ENOMEM);
	errno = 0;
	for (int i = 0; i < 2000; i++)
		check(!is_guarded(memset(xmalloc(13), 1, 13)), "guarded without pages");
	free(guarded);
	check_eq(errno, 0);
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

/* The reserve grants its nth block after 10 ms times the sum of the numbers below n. */
TEST(a_site_of_lasting_and_brief_blocks_goes_on_slowly, .conf = "guard:on,guard_rate:2")
{
	double began = now();
	size_t share = 3 * MiB / 2 / getpagesize(), lasting = 0;

	for (unsigned int call = 0; lasting < share + 12; call++) {
		void *block = xmalloc(13);

		if (call % 4)
			free(block);
		else
			lasting += is_guarded(block);
		check(now() - began < 60, "guarding stopped at %zu lasting blocks", lasting);
		if (lasting >= share)
			usleep(100);
	}
	check(now() - began > 0.01 * (11 * 10 / 2.0), "the reserve was handed out at once");
}

TEST(a_site_that_never_frees_gets_no_reserve, .conf = "guard:on,guard_rate:2")
{
	size_t guarded = 0;

	for (int i = 0; i < 2020; i++) {
		guarded += is_guarded(xmalloc(13));
		if (i >= 2000)
			usleep(10000);
	}
	check(guarded > 0 && guarded <= 3 * MiB / 2 / getpagesize(), "%zu were guarded", guarded);
}

TEST(long_blocks_leave_room_for_short, .conf = ALL)
{
	size_t page = getpagesize();

	for (size_t size = MiB; size > page; size /= 2)
		for (int i = 0; i < 4; i++)
			xmalloc(size);
	for (size_t i = 0; i < 512 * KiB / page; i++)
		check(is_guarded(xmalloc(13)), "only %zu short blocks had room", i);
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

/* No block takes under a microsecond to guard, so 1% of a CPU pays for ten a millisecond at most. */
TEST(default_rate_is_a_share_of_time, .conf = "guard:on")
{
	double began = now();
	int guarded = count_guarded(3000000);

	check(guarded > 0 && guarded < 10000 * (now() - began + 0.2), "%d were guarded", guarded);
}

TEST(default_rate_finds_short_blocks_among_long, .conf = "guard:on")
{
	for (int guarded = 0; guarded < 20; guarded += count_guarded(1))
		free(xmalloc(30000));
}

static void *guard_late_blocks(void *guarded)
{
	for (int i = 0; i < 200; i++)
		free(xmalloc(64));
	*(int *)guarded += count_guarded(200);
	return NULL;
}

TEST(default_rate_reaches_into_short_threads, .conf = "guard:on")
{
	for (int guarded = 0; guarded < 20;)
		pthread_join(spawn(guard_late_blocks, &guarded), NULL);
}
