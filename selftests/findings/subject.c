// SPDX-License-Identifier: GPL-2.0
/*
 * A program with one fault at a time. It takes orders of the form "NAME NUMBER NUMBER" on stdin, and
 * answers each with a line once it has carried it out.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/compiler.h"

/* The blocks are chained through their first word, so that nothing else takes memory. */
static void **chain;
static size_t block_size, block_count;
static sem_t started;

static void keep(void **block, size_t size)
{
	if (!block)
		abort();
	memset(block, 1, size);
	*block = chain;
	chain = block;
}

static void hold(size_t size, size_t count)
{
	block_size = size;
	for (block_count = 0; block_count < count; block_count++)
		keep(malloc(size), size);
}

static void hold_aligned(size_t alignment, size_t count)
{
	while (count--)
		keep(aligned_alloc(alignment, 40), 40);
}

static void hold_untouched(size_t mib, size_t unused __maybe_unused)
{
	if (!malloc(mib * MiB))
		abort();
}

/* Frees all blocks but one in @survivors, or with 0 all. */
static void thin(size_t survivors, size_t unused __maybe_unused)
{
	void **next, **block = chain;

	chain = NULL;
	for (size_t i = 0; block; block = next, i++) {
		next = *block;
		if (survivors && i % survivors == 0)
			keep(block, block_size);
		else
			free(block);
	}
}

/* Copies the survivors out, frees them, and allocates them again. */
static void compact(size_t unused __maybe_unused, size_t unused_too __maybe_unused)
{
	size_t count = 0;

	for (void **block = chain; block; block = *block)
		count++;
	thin(0, 0);
	hold(block_size, count);
}

static void map_with(size_t mib, int flags, int fd)
{
	char *start = mmap(NULL, mib * MiB, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (start == MAP_FAILED)
		abort();
	memset(start, 1, mib * MiB);
	printf("%p ", start);
}

static void map(size_t mib, size_t shared)
{
	map_with(mib, MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE), -1);
}

static void map_file(size_t mib, size_t unused __maybe_unused)
{
	int fd = open("data\033[2J", O_RDWR | O_CREAT, 0600);

	if (ftruncate(fd, (off_t)(mib * MiB)))
		abort();
	map_with(mib, MAP_SHARED, fd);
}

static void *use_stack(void *mib)
{
	char frame[(size_t)mib * MiB + 1];

	memset(frame, 1, sizeof(frame));
	sem_post(&started);
	while (pause())
		;
	return NULL;
}

/* Batches that are far longer than a small cache, so that it refills and flushes all the time. */
static void *churn(void *unused __maybe_unused)
{
	void *blocks[64];

	sem_post(&started);
	for (;;) {
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = malloc(64);
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			free(blocks[i]);
	}
	return NULL;
}

static void start_threads(size_t count, void *(*work)(void *), size_t argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 * MiB);
	while (count--)
		if (pthread_create(&thread, &attributes, work, (void *)argument) ||
		    sem_wait(&started))
			abort();
}

static void sleepers(size_t count, size_t mib)
{
	start_threads(count, use_stack, mib);
}

static void churners(size_t count, size_t unused __maybe_unused)
{
	start_threads(count, churn, 0);
}

/* Each round misses the cache, which then makes more room for this size. */
static void cycle(size_t size, size_t count)
{
	for (int round = 0; round < 10; round++) {
		for (size_t i = 0; i < count; i++)
			keep(malloc(size), size);
		thin(0, 0);
	}
}

static void lock_memory(size_t unused __maybe_unused, size_t unused_too __maybe_unused)
{
	if (mlockall(MCL_FUTURE))
		printf("refused ");
}

/* One call site, of whose blocks one in four is never freed. */
static void mix(size_t count, size_t unused __maybe_unused)
{
	for (size_t i = 0; i < count; i++) {
		void *block = malloc(24);

		if (i % 4)
			free(block);
		else
			keep(block, 24);
	}
}

/* The children keep what they inherit until their parent ends. */
static void fork_workers(size_t count, size_t unused __maybe_unused)
{
	while (count--) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
}

#define ORDER(name)         \
	{                   \
#name, name \
	}

int main(void)
{
	static const struct {
		const char *name;
		void (*carry_out)(size_t first, size_t second);
	} orders[] = { ORDER(hold),	   ORDER(hold_aligned), ORDER(hold_untouched),
		       ORDER(thin),	   ORDER(compact),	ORDER(map),
		       ORDER(map_file),	   ORDER(sleepers),	ORDER(churners),
		       ORDER(cycle),	   ORDER(lock_memory),	ORDER(mix),
		       ORDER(fork_workers) };
	char line[128] = "";

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sem_init(&started, 0, 0);
	do {
		size_t first = 0, second = 0;
		char name[32] = "";

		sscanf(line, "%31s %zu %zu", name, &first, &second);
		for (size_t i = 0; i < ARRAY_SIZE(orders); i++)
			if (!strcmp(name, orders[i].name))
				orders[i].carry_out(first, second);
		puts("done");
		fflush(stdout);
	} while (fgets(line, sizeof(line), stdin));
	return 0;
}
