/* SPDX-License-Identifier: MIT */
/* The helpers that workloads use: the allocator's calls, threads, child processes and timing. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include <assert.h>
#include <err.h>

#include "base/compiler.h"
#include "../metrics.h"
#include "proc.h"

/* ---- target.c: the allocator under test ---- */

extern struct target {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size); /* NULL if the library has none */
	void *(*realloc)(void *block, size_t size);
	void (*free)(void *block);
} target;

void target_bind(const char *library);
/* False unless the target is a pcmalloc that has this figure. */
bool target_statistic(const char *name, double *value);

/* ---- client.c: a thread's calls to it ---- */

/* One call in so many is timed. A prime, so that it keeps step with no workload's loop. */
#define SAMPLE_PERIOD 251

struct client {
	long id;
	u64 random;
	u64 calls; /* once until_sample more have been made */
	unsigned int until_sample;
};

/* Every block begins with this. */
struct tag {
	struct tag *self;
	size_t size;
};

void client_start(struct client *client, long id);
void client_finish(struct client *client);
void record_latency(struct client *client, long start_ns);
/* Adds what this process has counted to the totals that it shares with its parent and children. */
void submit_calls(void);
void print_calls(double seconds);

static inline u64 next_random(struct client *client)
{
	client->random ^= client->random << 13;
	client->random ^= client->random >> 7;
	return client->random ^= client->random << 17;
}

static inline size_t random_below(struct client *client, u32 limit)
{
	return (next_random(client) >> 32) * limit >> 32;
}

/* From @least to @least << (@doublings + 1); each doubling is half as likely as the one below. */
static inline size_t random_size(struct client *client, size_t least, unsigned int doublings)
{
	u64 bits = next_random(client);
	size_t base = least << __builtin_ctzl(bits | 1UL << doublings);

	return base + (bits >> 32 & (base - 1));
}

static inline size_t small_size(struct client *client)
{
	return random_size(client, 16, 10);
}

#define counted(client, call)                             \
	do {                                              \
		if (likely(--(client)->until_sample)) {   \
			call;                             \
		} else {                                  \
			long start_ns = now_ns();         \
			call;                             \
			record_latency(client, start_ns); \
		}                                         \
	} while (0)

#define EVERY_LINE 64
#define EVERY_PAGE 4096

/* Tags a new block and writes to it, every @stride bytes from @offset. */
static inline struct tag *use_block(void *block, size_t offset, size_t size, size_t stride)
{
	struct tag *tag = block;

	if (!block)
		errx(1, "out of memory");
	for (; offset < size; offset += stride)
		((char *)block)[offset] = 1;
	tag->self = tag;
	tag->size = size;
	return tag;
}

static inline struct tag *take(struct client *client, size_t size, size_t stride)
{
	void *block;

	counted(client, block = target.malloc(size));
	return use_block(block, stride, size, stride);
}

static inline void give(struct client *client, struct tag *block)
{
	if (!block)
		return;
	if (block->self != block)
		errx(1, "a live block was overwritten");
	counted(client, target.free(block));
}

static inline void give_all(struct client *client, struct tag **blocks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		give(client, blocks[i]);
}

/* Frees one of @blocks, chosen at random, and allocates another in its place, @rounds times. */
static inline void replace_small(struct client *client, struct tag **blocks, u32 count, long rounds)
{
	while (rounds--) {
		struct tag **slot = &blocks[random_below(client, count)];

		give(client, *slot);
		*slot = take(client, small_size(client), EVERY_PAGE);
	}
}

/* ---- team.c: threads ---- */

#define MAX_THREADS 4096

void team_start(long count, void (*body)(struct client *client));
/* Waits for every thread of the team, and for the one that started it. */
void team_meet(void);
void team_join(void);
size_t team_resident_stack_bytes(void);
void team_release_stacks(void);

/* ---- children.c: processes ---- */

/* A child stays until children_end(), or until its parent dies. If it ends sooner, the run fails. */
void children_start(long count, void (*body)(struct client *client));
double pss_bytes_with_children(void);
void children_end(void);

/* ---- main.c ---- */

/* With this argument the worker allocates one block and exits. */
#define TRIVIAL_PROGRAM "trivial"

/* @amount of work, times --scale, and at least 1. */
long scaled(long amount);
/* The whole workload is timed, unless it moves the start or the end with these. */
void clock_start(void);
void clock_stop(void);
/* Zeroed memory for a workload's own tables, which does not come from the target. */
void *map_table(size_t size);
/* The same, but shared with children. */
void *map_shared(size_t size);
/* Reports @bytes as the peak, in place of this process's VmHWM. */
void set_peak_pss(double bytes);

/* ---- The workloads. @point is the place in a sweep; @client is the main thread. ---- */

typedef void workload_fn(struct client *client, long point);

/* patterns.c */
workload_fn run_hot, run_batch, run_busy, run_requests, run_pipeline, run_churn, run_buffers;
workload_fn run_realloc, run_fragmentation;
/* prefork.c, pages.c, tree.c */
workload_fn run_workers, run_sparse, run_big_buffer, run_tree;
/* filled.c */
workload_fn run_filled_1x8, run_filled_1x20, run_filled_16x8, run_filled_16x20;
/* scaling.c */
workload_fn run_threads, run_thread_memory, run_sizes, run_heap, run_startup;
/* cpus.c */
workload_fn run_cpus_private, run_cpus_handoff;

#endif
