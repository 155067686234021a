// SPDX-License-Identifier: MIT
/* Workloads that vary one thing: threads, block size, heap size; and the cost of starting. */
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "worker.h"

static double anonymous_bytes(void)
{
	return proc_bytes("/proc/self/smaps_rollup", "Anonymous");
}

/* Each thread's part of a sweep's work. */
static struct {
	u32 blocks;
	long rounds;
} share;
static size_t team_live_bytes;

#define SHARED_BLOCKS 65536

static void sweep_thread(struct client *client)
{
	const u32 count = share.blocks;
	struct tag *blocks[count];
	size_t live = 0;

	memset(blocks, 0, sizeof(blocks));
	team_meet();
	for (u32 i = 0; i < count; i++)
		blocks[i] = take(client, small_size(client), EVERY_PAGE);
	replace_small(client, blocks, count, share.rounds);
	for (u32 i = 0; i < count; i++)
		live += blocks[i]->size;
	__atomic_add_fetch(&team_live_bytes, live, __ATOMIC_RELAXED);
	team_meet();
	team_meet(); /* memory has been measured */
	give_all(client, blocks, count);
}

static void print_overhead(double live, double used)
{
	print_metric(LIVE_BYTES, live);
	print_metric(OVERHEAD_BYTES, used - live);
}

/* The threads share a fixed number of rounds. Starting and joining them is not timed. */
static void sweep_threads(long threads, u32 blocks_each)
{
	double before = anonymous_bytes();

	share.blocks = blocks_each;
	share.rounds = scaled(32000000 / threads);
	team_start(threads, sweep_thread);
	clock_start();
	team_meet();
	team_meet();
	clock_stop();
	print_overhead((double)team_live_bytes,
		       anonymous_bytes() - before - (double)team_resident_stack_bytes());
	team_meet();
	team_join();
}

void run_threads(struct client *client __maybe_unused, long threads)
{
	sweep_threads(threads, 32);
}

/* The threads share the live blocks too, so only the allocator's memory for each thread grows. */
void run_thread_memory(struct client *client __maybe_unused, long threads)
{
	sweep_threads(threads, SHARED_BLOCKS / threads);
}

/*
 * Only a block's tag is written, so that the time is the allocator's and not the memory's. There
 * are enough rounds to outweigh the first, in which the pages are faulted in.
 */
void run_sizes(struct client *client, long size)
{
	struct tag *blocks[64];
	long rounds = scaled(size <= 1024 ? 200000 : size <= 256 * (long)KiB ? 20000 : 10000);

	while (rounds--) {
		for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
			blocks[i] = take(client, size, size);
		give_all(client, blocks, ARRAY_SIZE(blocks));
	}
}

/* The heap is a list through its blocks: a table of them would count as the allocator's. */
struct node {
	struct tag tag;
	struct node *next;
};

static struct node *take_node(struct client *client, struct node *next)
{
	struct node *node = (struct node *)take(client, random_size(client, 32, 10), EVERY_PAGE);

	node->next = next;
	return node;
}

/* Builds a heap, replaces a random half of it, and frees it. */
void run_heap(struct client *client, long gibibytes)
{
	size_t goal = scaled(gibibytes * (long)GiB), live = 0;
	double before = anonymous_bytes(), metadata, allocated;
	struct node *head = NULL;

	if (1.25 * (double)goal > proc_bytes("/proc/meminfo", "MemAvailable"))
		errx(1, "a heap of %zu MiB needs more memory than is available", goal / MiB);
	while (live < goal) {
		head = take_node(client, head);
		live += head->tag.size;
	}
	for (struct node **link = &head; *link; link = &(*link)->next) {
		struct node *next = (*link)->next;

		if (random_below(client, 2))
			continue;
		live -= (*link)->tag.size;
		give(client, &(*link)->tag);
		*link = take_node(client, next);
		live += (*link)->tag.size;
	}

	print_overhead((double)live, anonymous_bytes() - before);
	if (target_statistic("bytes.metadata", &metadata) &&
	    target_statistic("bytes.allocated", &allocated))
		print_metric(METADATA_SHARE, metadata / allocated);

	for (struct node *next; head; head = next) {
		next = head->next;
		give(client, &head->tag);
	}
}

/* The children inherit the preload. This process does so little that its RSS stands for theirs. */
void run_startup(struct client *client, long point __maybe_unused)
{
	char *argv[] = { "pcmalloc-bench-worker", TRIVIAL_PROGRAM, NULL };

	give(client, take(client, 64, EVERY_PAGE));
	for (long round = scaled(500); round; round--) {
		int status;
		pid_t pid;

		if (posix_spawn(&pid, "/proc/self/exe", NULL, NULL, argv, environ) ||
		    waitpid(pid, &status, 0) != pid || status)
			errx(1, "the trivial program failed");
	}
}
