// SPDX-License-Identifier: GPL-2.0
/* Readers of the arena table and the directory, against growth and retirement. */
#include <semaphore.h>

#include "pages/directory.h"
#include "arena/purge.h"
#include "control/helper.h"
#include "fixture.h"
#include "heaps/contents.h"

#define CHUNKS 40
/* Together they take three seconds, if nothing is reclaimed. */
#define SLOW_LEGS 15

static pthread_barrier_t step;

static void *read_between_steps(void *arg)
{
	struct rcu_section section;

	rcu_read_begin(&section);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	rcu_read_end(&section);
	return arg;
}

/* Returns once the thread is inside; the next step lets it out. */
static pthread_t start_reader(void)
{
	pthread_t reader = spawn(read_between_steps, NULL);

	pthread_barrier_wait(&step);
	return reader;
}

static void end_reader(pthread_t reader)
{
	pthread_barrier_wait(&step);
	pthread_join(reader, NULL);
}

static void grow_and_retire(struct arena *arena)
{
	char *blocks[CHUNKS];

	for (int i = 0; i < CHUNKS; i++)
		blocks[i] = take_pages(arena, CHUNK_PAGES / 2 + 1);
	for (int i = 0; i < CHUNKS; i++)
		give_pages(blocks[i]);
	purge_all(arena, true);
}

TEST(a_reader_keeps_what_it_may_see_and_delays_no_writer)
{
	struct arena *arena = new_arena();
	char *block = take_pages(arena, 100);
	struct directory *old_directory = directory;
	struct arena_table *old_table;
	pthread_t reader;

	for (int i = 0; i < FIRST_ARENAS; i++)
		new_arena();
	old_table = arena_table;
	pthread_barrier_init(&step, NULL, 2);
	reader = start_reader();

	give_pages(block);
	while (directory == old_directory)
		grow_and_retire(arena);
	while (arena_table == old_table)
		new_arena();
	check(!directory_find(chunk_of(block), NULL), "the chunk was not retired");
	check(is_mapped(chunk_of(block)) && is_mapped(old_directory) && is_mapped(old_table),
	      "something was unmapped under a reader");

	end_reader(reader);
	rcu_reclaim();
	check_all_chunks_retired();
	check(!is_mapped(old_directory) && !is_mapped(old_table), "an old table is still mapped");
}

static bool released;

static void note_release(struct rcu_retiree *retiree __maybe_unused)
{
	WRITE_ONCE(released, true);
}

static void *reclaim(void *arg)
{
	rcu_reclaim();
	return arg;
}

TEST(a_grace_period_waits_for_the_reader)
{
	static struct rcu_retiree retiree;
	pthread_t reader, reclaimer;

	pthread_barrier_init(&step, NULL, 2);
	reader = start_reader();
	rcu_retire(&retiree, note_release);
	reclaimer = spawn(reclaim, NULL);
	usleep(200000);
	check(!READ_ONCE(released), "released under a reader");
	end_reader(reader);
	pthread_join(reclaimer, NULL);
	check(released, "never released");
}

struct runner {
	pthread_t thread;
	sem_t inside, may_leave;
};

static void *run_a_leg(void *arg)
{
	struct runner *runner = arg;
	struct rcu_section section;

	rcu_read_begin(&section);
	sem_post(&runner->inside);
	sem_wait(&runner->may_leave);
	rcu_read_end(&section);
	return NULL;
}

static void start_leg(struct runner *runner)
{
	sem_init(&runner->inside, 0, 0);
	sem_init(&runner->may_leave, 0, 0);
	runner->thread = spawn(run_a_leg, runner);
	sem_wait(&runner->inside);
}

/*
 * Retires a chunk under a reader, who is then relieved up to @legs times, each by one that is inside
 * already. From the leg @slow_from on, each takes twice as long as the last.
 */
static void reclaim_during_relay(int legs, int slow_from)
{
	struct runner runners[legs + 1];
	struct arena *arena = new_arena();
	void *chunk = chunk_of(take_pages(arena, 100));
	int leg = 0;

	start_leg(&runners[0]);
	arena_empty(arena);
	check(is_mapped(chunk), "something was unmapped under a reader");
	for (; leg < legs && is_mapped(chunk); leg++) {
		helper_wake();
		usleep(100 << sub_or_zero(leg, slow_from));
		start_leg(&runners[leg + 1]);
		sem_post(&runners[leg].may_leave);
	}
	check(!is_mapped(chunk), "nothing was reclaimed while readers overlapped");
	sem_post(&runners[leg].may_leave);
	for (int i = 0; i <= leg; i++)
		pthread_join(runners[i].thread, NULL);
}

/* Twice, since the count of overlaps must start afresh. */
TEST(overlapping_readers_reclaim_for_themselves, .conf = "purge_thread:off")
{
	for (int i = 0; i < 2; i++)
		reclaim_during_relay(RCU_OVERLAPS_MAX + SLOW_LEGS, RCU_OVERLAPS_MAX);
}

/* With too few legs for a reader to do it. */
TEST(the_helper_reclaims_behind_overlapping_readers, .conf = "purge_thread:always")
{
	ensure_initialized();
	await(helper_running());
	reclaim_during_relay(min_size(SLOW_LEGS, RCU_OVERLAPS_MAX - 1), 0);
}

/* A wait would be a deadlock. */
TEST(a_few_overlaps_make_no_reader_wait, .conf = "purge_thread:off", .timeout = 10)
{
	static struct rcu_retiree retiree;

	pthread_barrier_init(&step, NULL, 2);
	for (int round = 0; round < 2; round++) {
		pthread_t reader = start_reader();

		released = false;
		rcu_retire(&retiree, note_release);
		for (int i = 0; i < RCU_OVERLAPS_MAX - 1; i++) {
			struct rcu_section section;

			rcu_read_begin(&section);
			rcu_read_end(&section);
		}
		check(!released, "released under a reader");
		end_reader(reader);
		check(released, "the last reader did not release it");
	}
}

/* Yields between finding a chunk and reading it, to let the chunk be retired. */
static void read_chunk(const struct extent *extent, void *visits)
{
	if (++*(size_t *)visits % 8 == 0)
		sched_yield();
	check_eq(READ_ONCE(((struct chunk *)extent->base)->heap), extent->heap);
}

static void *read_everything(void *visits)
{
	while (running()) {
		struct rcu_section section;
		struct arena_table *table;

		rcu_read_begin(&section);
		table = load_acquire(arena_table);
		directory_walk(read_chunk, visits);
		for (unsigned int i = 0; i < load_acquire(table->count); i++)
			check_eq(table->arenas[i]->pages.source, &anonymous_source);
		rcu_read_end(&section);
	}
	return NULL;
}

TEST(readers_race_growth_and_retirement)
{
	size_t visits[3] = {};
	pthread_t readers[3];

	/* Stops short of the size at which the second table is retired. */
	for (int i = 0; i < 2 * FIRST_ARENAS - 20; i++)
		new_arena();
	for (int i = 0; i < 3; i++)
		readers[i] = spawn(read_everything, &visits[i]);
	for (int round = 0; round < 40 || READ_ONCE(visits[0]) < 1000; round++) {
		grow_and_retire(new_arena());
		if (round % 4 == 0)
			rcu_reclaim();
	}
	stop_threads(readers, 3);
	rcu_reclaim();
	check_all_chunks_retired();
}
