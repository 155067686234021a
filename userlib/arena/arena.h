/* SPDX-License-Identifier: MIT */
/* An arena is a page heap with a bin for each class. Arenas are never unmapped. */
#ifndef ARENA_ARENA_H
#define ARENA_ARENA_H

#include "arena/bin.h"
#include "pages/page_heap.h"
#include "pages/source.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): keeps writes off read-only lines */
struct arena {
	struct page_heap pages;

	bool serves_cpus __cacheline_aligned; /* and so caches may hold its blocks */
	unsigned int node;
	unsigned int cpus; /* that allocate from it */

	struct arena *home; /* the first that was made for its node; if it serves no CPU, itself */
	struct arena *next_on_node; /* a ring of those that serve CPUs */
	u64 locks_at_review;
	/* For statistics, in the first arena: see struct allowance. */
	size_t credit __cacheline_aligned;

	struct bin bins[NR_CLASSES];
	struct batch_pool batches; /* for the backlogs of all those locks */
	/* The lists of the other owners, under their bins' locks. Two owners seldom share a line. */
	struct list owned_lists[NR_OWNERS - 1][NR_OWNED_CLASSES][NR_LISTS];
};

_Static_assert(!offsetof(struct arena, pages), "the directory's readers take one for the other");

static inline struct arena *arena_of_heap(struct page_heap *heap)
{
	return container_of(heap, struct arena, pages);
}

/* Of a block in a chunk, or of a descriptor. */
static inline struct arena *arena_of(const void *address)
{
	return arena_of_heap(chunk_of(address)->heap);
}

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
/* Held to add an arena, and to move a CPU. Each change is one store, so a fork needs no repair. */
extern __hidden struct lock arenas_lock;

/* Makes the first arena. All that serve CPUs draw on @source. */
void arenas_init(struct source *source);
extern __hidden struct arena first_arena;
/* With the lock held, adds an arena for the CPUs of @node. NULL past the option "arenas". */
struct arena *arena_create_for_node(unsigned int node);

/* The same for any source. NULL for lack of memory. */
struct arena *arena_add(struct source *source, bool serves_cpus, unsigned int node);
/* Readies an arena that is all zeros: a new one, or a vacant one. */
void arena_occupy(struct arena *arena, struct source *source);

/* Held to make an arena vacant, which only one that serves no CPU can be. */
extern __hidden struct lock vacate_lock;
/* Before a walk of the table writes to an arena. False if it is vacant, or that would mean waiting. */
bool arena_pin(struct arena *arena, bool may_wait);
void arena_unpin(struct arena *arena);

/* The size of the first table: only a program with many explicit heaps has more arenas. */
#define FIRST_ARENAS 128

/* NULL past the last. From FIRST_ARENAS on it takes the table's lock, which readers need not. */
struct arena *arena_at(unsigned int index);

/* Turns true before any cacheable block from a second arena exists. */
static inline bool arenas_several(void)
{
	return READ_ONCE(nr_cpu_arenas) > 1;
}

#endif
