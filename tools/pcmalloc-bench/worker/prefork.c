// SPDX-License-Identifier: MIT
/*
 * A pre-forking server, such as PostgreSQL or Gunicorn. The parent loads its application and forks
 * workers of one thread each. A few have a job at any moment. The others wait, and whatever their
 * allocator keeps meanwhile is kept once for each of them.
 */
#include <semaphore.h>
#include <sys/mman.h>

#include "worker.h"

#define WORKERS 16
#define JOBS_IN_FLIGHT 2
#define APPLICATION_OBJECTS 200000
#define ROWS_MAX 100000
#define REPLY_BYTES_PER_ROW 64

static_assert(WORKERS <= MAX_CHILDREN, "too many workers");

enum order {
	DO_JOB,
	REPORT_CALLS,
	HOLD_JOB, /* stop at the height of the largest job, until the next order */
};

/* Shared by the parent and the workers. */
static struct {
	enum order order;
	sem_t ordered[WORKERS], done[WORKERS];
} * desk;

static void await_order(struct client *client)
{
	sem_post(&desk->done[client->id]);
	sem_wait(&desk->ordered[client->id]);
}

/* Fetches rows, and renders them into one reply. */
static void do_job(struct client *client, size_t count, bool hold)
{
	struct tag *index = take(client, sizeof(*index) + count * sizeof(void *), EVERY_PAGE);
	struct tag **fetched = (struct tag **)(index + 1), *reply;

	for (size_t i = 0; i < count; i++)
		fetched[i] = take(client, random_size(client, 32, 6), EVERY_LINE);
	reply = take(client, count * REPLY_BYTES_PER_ROW, EVERY_LINE);
	if (hold)
		await_order(client);
	give_all(client, fetched, count);
	give(client, index);
	give(client, reply);
}

/* Each job leaves a few blocks alive, as a cache of statements would. */
static void serve(struct client *client)
{
	struct tag *remembered[64] = { 0 };

	for (;;) {
		await_order(client);
		if (desk->order == REPORT_CALLS) {
			client_finish(client);
			submit_calls();
		} else if (desk->order == HOLD_JOB) {
			do_job(client, ROWS_MAX, true);
		} else {
			do_job(client, ROWS_MAX / 10 + random_below(client, ROWS_MAX * 9 / 10),
			       false);
			replace_small(client, remembered, ARRAY_SIZE(remembered), 8);
		}
	}
}

/* Gives @order to the workers in turn, @count times in all, and waits until it is carried out. */
static void deal(enum order order, long count)
{
	desk->order = order;
	for (long i = 0; i < count + JOBS_IN_FLIGHT; i++) {
		if (i >= JOBS_IN_FLIGHT)
			sem_wait(&desk->done[(i - JOBS_IN_FLIGHT) % WORKERS]);
		if (i < count)
			sem_post(&desk->ordered[i % WORKERS]);
	}
}

/* Loading leaves holes among the objects that stay. These live as long as the process. */
static void load_application(struct client *client)
{
	struct tag **objects = map_table(APPLICATION_OBJECTS * sizeof(void *));

	for (size_t i = 0; i < APPLICATION_OBJECTS; i++)
		objects[i] = take(client, small_size(client), EVERY_LINE);
	for (size_t i = 0; i < APPLICATION_OBJECTS; i++)
		if (!random_below(client, 4))
			give(client, objects[i]);
	munmap(objects, APPLICATION_OBJECTS * sizeof(void *));
}

void run_workers(struct client *client, long point __maybe_unused)
{
	desk = map_shared(sizeof(*desk));
	for (int i = 0; i < WORKERS; i++) {
		sem_init(&desk->ordered[i], true, 0);
		sem_init(&desk->done[i], true, 0);
	}
	load_application(client);
	children_start(WORKERS, serve);
	for (int i = 0; i < WORKERS; i++)
		sem_wait(&desk->done[i]);
	deal(DO_JOB, scaled(128));
	clock_stop();
	deal(REPORT_CALLS, WORKERS);

	/* The kernel keeps no peak of PSS, so the busiest moment is staged and read. */
	deal(HOLD_JOB, JOBS_IN_FLIGHT);
	set_peak_pss(pss_bytes_with_children());
	deal(HOLD_JOB, JOBS_IN_FLIGHT); /* lets them finish */
}
