/* SPDX-License-Identifier: MIT */
/* An arena is a page heap with a bin for each class. Arenas are never unmapped. */
#ifndef ARENA_ARENA_H
#define ARENA_ARENA_H

#include "arena/bin.h"
#include "arena/page_heap.h"
#include "arena/source.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off read-only lines */
struct arena {
	struct source *source;
	unsigned int index; /* in the table */
	bool cached; /* it serves CPUs, and caches may hold its blocks */
	unsigned int node;
	unsigned int cpus; /* that allocate from it */

	u32 parcels_in_use __cacheline_aligned;
	u32 collisions;
	u64 collisions_since_ms;
	size_t huge_bytes;
	size_t huge_blocks;

	struct bin bins[NR_CLASSES];
	struct page_heap pages;
	struct parcel parcels[NR_PARCELS];
};

/* Published through RCU. Entries below count never change. */
struct arena_table {
	struct rcu_retiree retiree;
	unsigned int slots;
	unsigned int count;
	struct arena *arenas[];
};

extern __hidden struct arena_table *arena_table;
/* How many arenas serve CPUs. */
extern __hidden unsigned int nr_cpu_arenas;

/* Adds an arena that serves no CPU to the table. NULL for lack of memory. */
struct arena *arena_create(struct source *source);
/* NULL past the last. It takes the table's lock; a read section can use arena_table instead. */
struct arena *arena_at(unsigned int index);

/* Makes the first arena. All that serve CPUs draw on @source. */
void arenas_init(struct source *source);
/* The arena of the calling thread's CPU. */
struct arena *arena_choose(void);
/* The caller met another CPU at one of the arena's locks, and holds none of them now. */
void arena_note_collision(struct arena *arena);

/* Turns true before any cacheable block from a second arena exists. */
static inline bool arenas_several(void)
{
	return READ_ONCE(nr_cpu_arenas) > 1;
}

#endif
