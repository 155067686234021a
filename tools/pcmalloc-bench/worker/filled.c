// SPDX-License-Identifier: MIT
/*
 * A few big buffers of random size, which are filled and then replaced at random, as in a codec or a
 * storage engine. No size comes back, so a cache that keeps blocks by their size only hoards.
 */
#include <string.h>

#include "worker.h"

#define MOST_BUFFERS 20
#define LARGEST_OVER_SMALLEST 5
/* All threads together fill this much, or more if that would not replace each buffer a few times. */
#define BYTES_FILLED (3 * GiB)
#define LEAST_GENERATIONS 3

static struct {
	size_t smallest, largest;
	long buffers, rounds; /* for each thread */
	bool has_team;
} work;

static void replace_buffers(struct client *client)
{
	struct tag *buffers[MOST_BUFFERS] = { 0 };

	for (long round = 0; round < work.rounds; round++) {
		size_t size =
			work.smallest + random_below(client, work.largest - work.smallest + 1);
		struct tag **slot =
			&buffers[round < work.buffers ? round :
							(long)random_below(client, work.buffers)];

		give(client, *slot);
		*slot = take(client, size, size);
		memset(*slot + 1, (int)round | 1, size - sizeof(**slot));
	}
	if (work.has_team)
		team_meet();
	give_all(client, buffers, work.buffers);
}

/* With one thread, the process never has another. */
static void run_filled(struct client *client, long threads, long buffers, long largest_kib)
{
	size_t mean_size;

	work.largest = largest_kib * KiB;
	work.smallest = work.largest / LARGEST_OVER_SMALLEST;
	mean_size = (work.smallest + work.largest) / 2;
	work.buffers = buffers;
	work.rounds = scaled(
		(long)max_size(BYTES_FILLED / threads / mean_size, LEAST_GENERATIONS * buffers));
	work.has_team = threads > 1;
	if (!work.has_team) {
		replace_buffers(client);
		return;
	}
	team_start(threads, replace_buffers);
	team_meet();
	team_join();
}

void run_filled_1x8(struct client *client, long largest_kib)
{
	run_filled(client, 1, 8, largest_kib);
}

void run_filled_1x20(struct client *client, long largest_kib)
{
	run_filled(client, 1, MOST_BUFFERS, largest_kib);
}

void run_filled_16x8(struct client *client, long largest_kib)
{
	run_filled(client, 16, 8, largest_kib);
}

void run_filled_16x20(struct client *client, long largest_kib)
{
	run_filled(client, 16, MOST_BUFFERS, largest_kib);
}
