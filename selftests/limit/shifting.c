// SPDX-License-Identifier: GPL-2.0
/*
 * The workload of cgroup.sh: four threads hold 96 MiB of written blocks while the size mix shifts.
 * In each phase they replace all their blocks by ones of the next size. Blocks go in random order,
 * but in groups, as the entries of one table or connection would: no allocator can free a page
 * that still holds a live block.
 */
#include <pcmalloc.h>

#include "load.h"

#define THREADS 4
#define GROUP_BYTES (256 * KiB)
#define GROUPS_EACH (96 * MiB / THREADS / GROUP_BYTES)

static void *shift(void *unused)
{
	static const size_t sizes[] = { 128, 24 * KiB, 512, 128 * KiB, 2 * KiB, 256 * KiB };
	void **groups = calloc(GROUPS_EACH, sizeof(*groups));
	u64 random = new_seed();

	for (size_t phase = 0; phase < ARRAY_SIZE(sizes); phase++) {
		for (size_t left = GROUPS_EACH; left; left--) {
			void **group = &groups[next_random(&random) % left];

			list_free(*group);
			*group = groups[left - 1];
			groups[left - 1] = list_grow(NULL, GROUP_BYTES, sizes[phase]);
		}
	}
	return unused;
}

TEST(shift, .timeout = 600)
{
	run_threads(THREADS, shift);
}

/* Another workload: 60 MiB at a time, in changing sizes, beside the helper thread. */
TEST(fill_and_free, .timeout = 600)
{
	static const size_t sizes[] = { 1000, MiB, 60 * MiB, MiB, 1000, 1000, 60 * MiB };

	keep_a_thread();
	for (size_t round = 0; round < 2 * ARRAY_SIZE(sizes); round++)
		list_free(list_grow(NULL, 60 * MiB, sizes[round % ARRAY_SIZE(sizes)]));
}

static void map_and_write(size_t size)
{
	void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(table != MAP_FAILED, "mmap: %m");
	memset(table, 1, size);
}

static void burst(size_t size)
{
	list_free(list_grow(NULL, size, 65000));
}

/* A runtime maps most of its memory itself. It never needs more than 120 MiB. */
TEST(beside_a_runtime, .timeout = 600)
{
	keep_a_thread();
	map_and_write(75 * MiB);
	for (int round = 0; round < 8; round++) {
		usleep(250000);
		burst(45 * MiB);
	}
	map_and_write(45 * MiB);
}

/* Until the file "stop" appears. The file "rounds" grows by a byte for each. */
TEST(bursts, .timeout = 600)
{
	int rounds = creat("rounds", 0600);

	keep_a_thread();
	list_grow(NULL, 8 * MiB, 1000);
	while (access("stop", F_OK)) {
		burst(48 * MiB);
		check_eq(write(rounds, "", 1), 1);
		usleep(100000);
	}
}

/* Takes 64 MiB over ten seconds. */
TEST(neighbour, .timeout = 600)
{
	for (int step = 0; step < 32; step++) {
		map_and_write(2 * MiB);
		usleep(10000000 / 32);
	}
	sleep(1);
}

TEST(sees_96_mib)
{
	u64 limit;

	keep_a_thread();
	await(!pcmalloc_ctl("bytes.limit", &limit, NULL) && limit == 96 * MiB);
}
