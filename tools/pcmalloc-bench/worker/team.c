// SPDX-License-Identifier: MIT
/* Runs threads on stacks from one mapping, so that their memory can be told from the heap's. */
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "worker.h"

#define STACK_SIZE (256 * KiB)

static struct {
	long count;
	void (*body)(struct client *client);
	char *stacks;
	long nr_stacks;
	pthread_barrier_t barrier;
	pthread_t threads[MAX_THREADS];
} team;

static void *thread_main(void *id)
{
	struct client client;

	client_start(&client, (long)id);
	team.body(&client);
	client_finish(&client);
	return NULL;
}

void team_start(long count, void (*body)(struct client *client))
{
	pthread_attr_t attr;

	if (count > team.nr_stacks) {
		team.stacks = map_table(count * STACK_SIZE);
		team.nr_stacks = count;
	}
	team.count = count;
	team.body = body;
	pthread_barrier_init(&team.barrier, NULL, count + 1);
	pthread_attr_init(&attr);
	for (long i = 0; i < count; i++) {
		int error;

		pthread_attr_setstack(&attr, team.stacks + i * STACK_SIZE, STACK_SIZE);
		error = pthread_create(&team.threads[i], &attr, thread_main, (void *)i);
		if (error)
			errx(1, "cannot start thread %ld of %ld: %s", i + 1, count,
			     strerror(error));
	}
	pthread_attr_destroy(&attr);
}

void team_meet(void)
{
	pthread_barrier_wait(&team.barrier);
}

void team_join(void)
{
	for (long i = 0; i < team.count; i++)
		pthread_join(team.threads[i], NULL);
	pthread_barrier_destroy(&team.barrier);
}

size_t team_resident_stack_bytes(void)
{
	size_t page_size = getpagesize(), bytes = 0;
	unsigned char resident[STACK_SIZE / EVERY_PAGE];

	for (long i = 0; i < team.count; i++) {
		if (mincore(team.stacks + i * STACK_SIZE, STACK_SIZE, resident))
			err(1, "mincore");
		for (size_t page = 0; page < STACK_SIZE / page_size; page++)
			bytes += resident[page] & 1 ? page_size : 0;
	}
	return bytes;
}

void team_release_stacks(void)
{
	if (team.stacks)
		munmap(team.stacks, team.nr_stacks * STACK_SIZE);
}
