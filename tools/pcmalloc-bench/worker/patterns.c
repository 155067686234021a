// SPDX-License-Identifier: MIT
/*
 * Workloads that imitate the ways programs allocate. Threads meet before their last frees, so
 * that the peak of live bytes does not depend on scheduling.
 */
#include <semaphore.h>
#include <sys/mman.h>

#include "worker.h"

void run_hot(struct client *client, long point __maybe_unused)
{
	struct tag *blocks[256] = { 0 };

	replace_small(client, blocks, ARRAY_SIZE(blocks), scaled(40000000));
	give_all(client, blocks, ARRAY_SIZE(blocks));
}

void run_batch(struct client *client, long point __maybe_unused)
{
	const size_t count = 1 << 20;
	struct tag **blocks = map_table(count * sizeof(void *));

	for (long round = scaled(16); round; round--) {
		for (size_t i = 0; i < count; i++)
			blocks[i] = take(client, 16 + random_below(client, 128), EVERY_PAGE);
		give_all(client, blocks, count);
	}
	munmap(blocks, count * sizeof(void *));
}

static void busy_thread(struct client *client)
{
	struct tag *blocks[1024] = { 0 };

	replace_small(client, blocks, ARRAY_SIZE(blocks), scaled(200000));
	team_meet();
	give_all(client, blocks, ARRAY_SIZE(blocks));
}

void run_busy(struct client *client __maybe_unused, long point __maybe_unused)
{
	team_start(256, busy_thread);
	team_meet();
	team_join();
}

#define CONNECTIONS 1024
#define REQUESTS_IN_FLIGHT 8

static sem_t turns[CONNECTIONS];

static void connection_thread(struct client *client)
{
	struct tag *session[16] = { 0 }, *scratch[256];

	for (long request = scaled(80); request; request--) {
		struct tag **kept = &session[request % ARRAY_SIZE(session)];

		sem_wait(&turns[client->id]);
		for (size_t i = 0; i < ARRAY_SIZE(scratch); i++)
			scratch[i] = take(client, small_size(client), EVERY_LINE);
		give(client, *kept);
		*kept = take(client, small_size(client), EVERY_LINE);
		give_all(client, scratch, ARRAY_SIZE(scratch));
		sem_post(&turns[(client->id + 1) % CONNECTIONS]);
	}
	give_all(client, session, ARRAY_SIZE(session));
}

void run_requests(struct client *client __maybe_unused, long point __maybe_unused)
{
	for (int i = 0; i < CONNECTIONS; i++)
		sem_init(&turns[i], 0, i % (CONNECTIONS / REQUESTS_IN_FLIGHT) == 0);
	team_start(CONNECTIONS, connection_thread);
	team_join();
}

#define PIPES 32L
#define PIPE_DEPTH 2
#define MESSAGES 1024

static struct pipe {
	sem_t room, filled;
	struct tag *batches[PIPE_DEPTH][MESSAGES];
} pipes[PIPES];

static void pipeline_thread(struct client *client)
{
	struct pipe *pipe = &pipes[client->id / 2];
	bool producer = client->id % 2;

	for (long round = scaled(800); round; round--) {
		struct tag **batch = pipe->batches[round % PIPE_DEPTH];

		if (producer) {
			sem_wait(&pipe->room);
			for (size_t i = 0; i < MESSAGES; i++)
				batch[i] = take(client, small_size(client), EVERY_PAGE);
			sem_post(&pipe->filled);
		} else {
			sem_wait(&pipe->filled);
			give_all(client, batch, MESSAGES);
			sem_post(&pipe->room);
		}
	}
}

void run_pipeline(struct client *client __maybe_unused, long point __maybe_unused)
{
	for (int i = 0; i < PIPES; i++) {
		sem_init(&pipes[i].room, 0, PIPE_DEPTH);
		sem_init(&pipes[i].filled, 0, 0);
	}
	team_start(2 * PIPES, pipeline_thread);
	team_join();
}

static struct tag *bequests[8192];

static void short_lived_thread(struct client *client)
{
	for (int i = 0; i < 500; i++) {
		struct tag **slot = &bequests[random_below(client, ARRAY_SIZE(bequests))];
		struct tag *block = take(client, small_size(client), EVERY_PAGE);

		give(client, __atomic_exchange_n(slot, block, __ATOMIC_ACQ_REL));
	}
}

void run_churn(struct client *client, long point __maybe_unused)
{
	for (long wave = scaled(300); wave; wave--) {
		team_start(32, short_lived_thread);
		team_join();
	}
	give_all(client, bequests, ARRAY_SIZE(bequests));
}

static void buffer_thread(struct client *client)
{
	struct tag *buffers[8] = { 0 };

	for (long round = scaled(12000); round; round--) {
		struct tag **slot = &buffers[random_below(client, ARRAY_SIZE(buffers))];

		give(client, *slot);
		*slot = take(client, random_size(client, 32 * KiB, 7), EVERY_PAGE);
	}
	team_meet();
	give_all(client, buffers, ARRAY_SIZE(buffers));
}

void run_buffers(struct client *client __maybe_unused, long point __maybe_unused)
{
	team_start(64, buffer_thread);
	team_meet();
	team_join();
}

static struct tag *grow_by_a_quarter(struct client *client, struct tag *old)
{
	size_t old_size = old->size, size = old_size + old_size / 4;
	const struct tag *old_self = old->self;
	struct tag *block;

	counted(client, block = target.realloc(old, size));
	if (block && (block->self != old_self || block->size != old_size))
		errx(1, "realloc lost a block's contents");
	return use_block(block, old_size, size, EVERY_PAGE);
}

/* Vectors grow side by side, so that they get in each other's way. */
static void vector_thread(struct client *client)
{
	struct tag *vectors[16] = { 0 };
	size_t final_sizes[ARRAY_SIZE(vectors)] = { 0 };

	for (long round = scaled(1000000); round; round--) {
		size_t i = random_below(client, ARRAY_SIZE(vectors));

		if (vectors[i] && vectors[i]->size < final_sizes[i]) {
			vectors[i] = grow_by_a_quarter(client, vectors[i]);
			continue;
		}
		give(client, vectors[i]);
		vectors[i] = take(client, 32, EVERY_PAGE);
		final_sizes[i] = random_size(client, KiB, 14);
	}
	team_meet();
	give_all(client, vectors, ARRAY_SIZE(vectors));
}

void run_realloc(struct client *client __maybe_unused, long point __maybe_unused)
{
	team_start(4, vector_thread);
	team_meet();
	team_join();
}

#define SHIFTING_THREADS 4

/* Frees seven blocks in eight, at random. The rest pin the pages that they lie in. */
static size_t thin_out(struct client *client, struct tag **blocks, size_t count, size_t *live)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (random_below(client, 8)) {
			*live -= blocks[i]->size;
			give(client, blocks[i]);
		} else {
			blocks[kept++] = blocks[i];
		}
	}
	return kept;
}

/* Each phase thins the heap out and fills it to the same live bytes with another size. */
static void shifting_thread(struct client *client)
{
	static const size_t phases[] = { 64, 512, 4096, 32768, 128, 2048, 16384, 256 };
	size_t budget = scaled(256 * MiB / SHIFTING_THREADS), count = 0, live = 0;
	size_t table_size = (budget / phases[0] + 1) * sizeof(void *);
	struct tag **blocks = map_table(table_size);

	for (size_t phase = 0; phase < ARRAY_SIZE(phases); phase++) {
		count = thin_out(client, blocks, count, &live);
		while (live < budget) {
			size_t size = random_size(client, phases[phase], 0);

			blocks[count++] = take(client, size, EVERY_PAGE);
			live += size;
		}
	}
	team_meet();
	give_all(client, blocks, count);
	munmap(blocks, table_size);
}

void run_fragmentation(struct client *client __maybe_unused, long point __maybe_unused)
{
	team_start(SHIFTING_THREADS, shifting_thread);
	team_meet();
	team_join();
}
