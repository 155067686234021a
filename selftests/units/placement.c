// SPDX-License-Identifier: MIT
/* CPUs leave a crowded arena and come back, on a made-up clock; allocation avoids a stalled lock. */
#include "fixture.h"
#include "pcmalloc.h"

/* Far from any real one. */
#define CPU 4000
#define NODE 77

static u64 clock_now_ms = 1000;

static u64 read_clock(void)
{
	return clock_now_ms;
}

static struct arena *seat(unsigned int cpu)
{
	ensure_initialized();
	return placement_seat(CPU + cpu, NODE);
}

static void wait_often(unsigned int cpu, enum lock_outcome outcome, int times, int per_ms)
{
	struct arena *arena = seat(cpu);

	for (int i = 1; i <= times; i++) {
		clock_now_ms += i % per_ms == 0;
		placement_note_wait(CPU + cpu, arena, outcome, read_clock);
	}
}

static void crowd_out(unsigned int cpu)
{
	wait_often(cpu, LOCK_COLLIDED, 2048, 50);
}

TEST(a_cpu_leaves_at_40000_collisions_a_second)
{
	struct arena *home = seat(0);

	check_eq(seat(1), home);
	wait_often(1, LOCK_COLLIDED, 100000, 35);
	check_eq(seat(1), home);
	crowd_out(1);
	check(seat(1) != home, "it stayed");
	check_eq(seat(1)->node, NODE);
	crowd_out(0);
	check_eq(seat(0), home);
}

TEST(the_threshold_is_for_each_cpu)
{
	struct arena *home = seat(0);

	for (int round = 0; round < 10000; round++, clock_now_ms += round % 30 == 0)
		for (unsigned int cpu = 0; cpu < 64; cpu++)
			placement_note_wait(CPU + cpu, seat(cpu), LOCK_COLLIDED, read_clock);
	check_eq(home->cpus, 64);
}

TEST(a_cpu_leaves_a_saturated_lock_however_slowly_it_turns)
{
	struct arena *home = seat(0);

	for (int i = 0; i < 3000; i++) {
		home->pages.lock.counts.taken += 2 * 10;
		wait_often(1, LOCK_COLLIDED, 1, 1);
	}
	check_eq(seat(1), home);
	for (int i = 0; i < 3000; i++) {
		home->pages.lock.counts.taken += 2 * 7;
		wait_often(1, LOCK_COLLIDED, 1, 1);
	}
	check(seat(1) != home, "it stayed");
}

TEST(a_sleep_counts_for_four_collisions)
{
	struct arena *home = seat(0);

	wait_often(1, LOCK_SLEPT, 512, 12);
	check(seat(1) != home, "it stayed");
}

TEST(arenas_fill_evenly_before_one_is_added)
{
	for (unsigned int cpu = 0; cpu < 8; cpu++)
		seat(cpu);
	for (unsigned int cpu = 0; cpu < 4; cpu++)
		crowd_out(cpu);
	check_eq(nr_cpu_arenas, 3);
	check_eq(seat(0)->cpus, 4);
	crowd_out(4);
	check_eq(nr_cpu_arenas, 4);
}

TEST(the_option_limits_arenas, .conf = "arenas:2")
{
	struct arena *home = seat(0);

	crowd_out(1);
	check_eq(seat(1), home);
}

TEST(without_sharing_each_cpu_has_its_own, .conf = "share_arenas:off")
{
	for (unsigned int cpu = 0; cpu < 64; cpu++)
		check_eq(seat(cpu)->cpus, 1);
}

TEST(a_quiet_arena_sends_its_cpus_home_and_empties)
{
	struct arena *home = seat(0), *away;
	char *block;

	crowd_out(1);
	away = seat(1);
	block = memset(take_pages(away, 10), 1, 10 * PAGE_BYTES);
	give_pages(block);
	for (int i = 0; i < 5; i++) {
		away->pages.lock.counts.taken += 100000;
		check(placement_review(clock_now_ms += 2000), "a busy arena was given up");
	}
	for (int i = 0; purge_tick(clock_now_ms += 1000) != PURGE_NOTHING_KEPT; i++)
		check(i < 10, "ticks go on for ever");
	check_eq(seat(1), home);
	check(!is_mapped(chunk_of(block)), "the arena keeps its chunk");
}

static size_t block_size;

static void *allocate_and_free(void *blocks)
{
	void **held = blocks;

	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < 40; i++) {
			pcmalloc_free(held[i]);
			held[i] = memset(pcmalloc_malloc(block_size), 1, block_size);
		}
	}
	return NULL;
}

/* The holder waits for the other thread, so a sleep would be a deadlock. */
static void work_while_held(struct lock *held, enum lock_rank rank, size_t size)
{
	void *blocks[40] = { 0 };
	u64 allocated;

	become_threaded();
	block_size = size;
	for (int i = 0; i < 20; i++)
		blocks[i] = pcmalloc_malloc(size);
	for (int i = 0; i < 2; i++) {
		check_eq(lock_attempt(held, rank), LOCK_TAKEN);
		pthread_join(spawn(allocate_and_free, blocks), NULL);
		lock_count(rank, 1);
		unlock(held, rank);
	}
	check(held->counts.collided && !held->counts.slept, "the counts are wrong");
	for (int i = 0; i < 40; i++)
		pcmalloc_free(blocks[i]);
	pcmalloc_free(pcmalloc_malloc(size));
	pcmalloc_trim();
	check_eq(pcmalloc_ctl("bytes.allocated", &allocated, NULL), 0);
	check_eq(allocated, 0);
	check_eq(nr_cpu_arenas, 2);
}

#define UNCACHED "cache:off,purge_thread:off"

TEST(a_neighbours_kept_pages_come_before_fresh_ones, .conf = "share_arenas:off,dirty_ratio:1000")
{
	struct arena *own, *neighbour;
	char *kept;

	ensure_initialized();
	own = placement_seat(0, 0);
	neighbour = placement_seat(1, 0);
	check(own != neighbour, "the CPUs share an arena");
	take_pages(own, 2000);
	kept = take_written(neighbour, 1000);
	give_pages(kept);
	check(arena_of(take_pages(own, 1000)) == neighbour, "fresh pages were taken");
	check(arena_of(take_pages(own, 1000)) == own, "the neighbour grew");
}

TEST(nobody_sleeps_behind_a_stalled_bin, .conf = UNCACHED, .timeout = 10)
{
	ensure_initialized();
	work_while_held(&first_arena.bins[size_to_class(200)].lock, RANK_BIN, 200);
}

TEST(nobody_sleeps_behind_a_stalled_page_heap, .conf = UNCACHED, .timeout = 10)
{
	work_while_held(&first_arena.pages.lock, RANK_PAGES, 64 * KiB);
}
