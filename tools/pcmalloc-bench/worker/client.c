// SPDX-License-Identifier: MIT
/* Counts calls, and keeps a histogram of the time that the sampled ones took. */
#include <sched.h>

#include "worker.h"

/* A bucket is a sixteenth of a power of two wide. The last takes all above 2^35 ns. */
#define STEP_BITS 4
#define STEPS (1U << STEP_BITS)
#define NR_BUCKETS 512
/* Each CPU has its own histogram: a shared one would contend more than the allocators do. */
#define NR_SHARDS 1024

static u32 histograms[NR_SHARDS][NR_BUCKETS];
static u64 finished_calls;

static struct totals {
	u64 calls, samples;
	u64 histogram[NR_BUCKETS];
} * totals;

static size_t bucket_of(size_t ns)
{
	size_t shift = ns < STEPS ? 0 : ilog2(ns) - STEP_BITS;

	return min_size(shift * STEPS + (ns >> shift), NR_BUCKETS - 1);
}

static size_t bucket_floor(size_t bucket)
{
	return bucket < STEPS ? bucket : (STEPS + bucket % STEPS) << (bucket / STEPS - 1);
}

void client_start(struct client *client, long id)
{
	static u64 started;

	client->id = id;
	client->random = __atomic_add_fetch(&started, 1, __ATOMIC_RELAXED) * 0x9e3779b97f4a7c15;
	client->until_sample = 1 + random_below(client, SAMPLE_PERIOD);
	client->calls = client->until_sample;
}

void client_finish(struct client *client)
{
	__atomic_add_fetch(&finished_calls, client->calls - client->until_sample, __ATOMIC_RELAXED);
}

void record_latency(struct client *client, long start_ns)
{
	size_t bucket = bucket_of(now_ns() - start_ns);
	unsigned int shard = (unsigned int)sched_getcpu() % NR_SHARDS;

	__atomic_add_fetch(&histograms[shard][bucket], 1, __ATOMIC_RELAXED);
	client->until_sample = SAMPLE_PERIOD;
	client->calls += SAMPLE_PERIOD;
}

void submit_calls(void)
{
	if (!totals)
		totals = map_shared(sizeof(*totals));
	__atomic_add_fetch(&totals->calls, finished_calls, __ATOMIC_RELAXED);
	finished_calls = 0;
	for (size_t shard = 0; shard < NR_SHARDS; shard++) {
		for (size_t bucket = 0; bucket < NR_BUCKETS; bucket++) {
			u32 count = histograms[shard][bucket];

			/* Shards that were never used must not become resident. */
			if (!count)
				continue;
			histograms[shard][bucket] = 0;
			__atomic_add_fetch(&totals->histogram[bucket], count, __ATOMIC_RELAXED);
			__atomic_add_fetch(&totals->samples, count, __ATOMIC_RELAXED);
		}
	}
}

static double percentile(double fraction)
{
	size_t bucket = 0;

	for (u64 seen = totals->histogram[0]; (double)seen < fraction * (double)totals->samples;)
		seen += totals->histogram[++bucket];
	return (double)bucket_floor(bucket);
}

void print_calls(double seconds)
{
	submit_calls();
	if (!totals->samples)
		return;
	print_metric(CALLS_PER_SECOND, (double)totals->calls / seconds);
	print_metric(P50_NS, percentile(0.5));
	print_metric(P99_NS, percentile(0.99));
	print_metric(P999_NS, percentile(0.999));
}
