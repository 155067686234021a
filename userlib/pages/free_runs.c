// SPDX-License-Identifier: MIT
#include "pages/free_runs.h"

/* Bounds the search of a list whose runs differ in length. */
#define MAX_CANDIDATES 16
/* And the search for an aligned run, to as much as this many such lists. */
#define ALIGNED_LISTS 4

static size_t bucket_of(size_t pages)
{
	unsigned int doubling;

	if (pages < EXACT_BUCKETS)
		return pages;
	doubling = ilog2(pages);
	return EXACT_BUCKETS + (doubling - ilog2(EXACT_BUCKETS)) * 16 +
	       (pages >> (doubling - 4) & 15);
}

void free_runs_add(struct free_runs *set, struct run *run)
{
	size_t bucket = bucket_of(run->pages);

	set->pages += run->pages;
	list_add(&set->buckets[bucket], &run->link);
	set->occupied[bucket / 64] |= 1UL << bucket % 64;
}

void free_runs_del(struct free_runs *set, struct run *run)
{
	size_t bucket = bucket_of(run->pages);

	set->pages -= run->pages;
	list_del(&set->buckets[bucket], &run->link);
	if (!set->buckets[bucket].first)
		set->occupied[bucket / 64] &= ~(1UL << bucket % 64);
}

static size_t next_occupied(const struct free_runs *set, size_t bucket)
{
	for (; bucket < NR_BUCKETS; bucket = round_down(bucket, 64) + 64) {
		u64 bits = set->occupied[bucket / 64] >> bucket % 64;

		if (bits)
			return bucket + __builtin_ctzl(bits);
	}
	return NR_BUCKETS;
}

static struct run *best_in_list(struct list_node *node, size_t pages)
{
	struct run *best = NULL;

	for (int seen = 0; node && seen < MAX_CANDIDATES; node = node->next, seen++) {
		struct run *run = container_of(node, struct run, link);

		if (run->pages >= pages && (!best || run->pages < best->pages))
			best = run;
	}
	return best;
}

struct run *free_runs_best_fit(struct free_runs *set, size_t pages)
{
	size_t bucket = next_occupied(set, bucket_of(pages));

	if (bucket < EXACT_BUCKETS)
		return container_of(set->buckets[bucket].first, struct run, link);
	for (; bucket < NR_BUCKETS; bucket = next_occupied(set, bucket + 1)) {
		struct run *run = best_in_list(set->buckets[bucket].first, pages);

		if (run)
			return run;
	}
	return NULL;
}

/* A shorter run than the one that is sure to do may happen to start at the right place. */
struct run *free_runs_aligned_fit(struct free_runs *set, size_t pages, size_t alignment)
{
	size_t sure = pages + alignment - 1;
	int seen = 0;

	for (size_t bucket = next_occupied(set, bucket_of(pages));
	     bucket <= bucket_of(sure) && seen < MAX_CANDIDATES * ALIGNED_LISTS;
	     bucket = next_occupied(set, bucket + 1)) {
		struct list_node *node = set->buckets[bucket].first;

		for (int i = 0; node && i < MAX_CANDIDATES; node = node->next, i++, seen++) {
			struct run *run = container_of(node, struct run, link);

			if (round_up(run->page, alignment) + pages <= run_end(run))
				return run;
		}
	}
	return free_runs_best_fit(set, sure);
}
