/* SPDX-License-Identifier: MIT */
/* A locked bin, for bin.c and sparse_runs.c. */
#ifndef ARENA_LOCKED_BIN_H
#define ARENA_LOCKED_BIN_H

#include "arena/arena.h"

/* Runs that become empty go to the page heap only after the lock is dropped. */
struct locked_bin {
	struct arena *arena;
	struct bin *bin;
	unsigned int class;
	unsigned int owner; /* for whom blocks are being taken */
	struct list emptied;
};

static inline struct locked_bin bin_to_lock(struct arena *arena, unsigned int class)
{
	return (struct locked_bin){ .arena = arena, .bin = &arena->bins[class], .class = class };
}

/* Unless @may_sleep, gives up on a lock that is stalled. */
enum lock_outcome bin_lock(struct locked_bin *locked, bool may_sleep);
/* Frees the backlog, and then the runs that were emptied. */
void bin_unlock(struct locked_bin *locked);
/*
 * The same in two steps, of which the second returns the runs' pages. They start no purge: the stack
 * has no room for one within another.
 */
void bin_unlock_only(struct locked_bin *locked);
size_t bin_put_back_emptied(struct locked_bin *locked);

static inline struct list *lists_of(const struct locked_bin *locked, unsigned int owner)
{
	return owner ? locked->arena->owned_lists[owner - 1][locked->class] : locked->bin->lists;
}

/* The first run on @list of one of @owners, which has a bit for each; or NULL. */
static inline struct run *first_run(const struct locked_bin *locked, enum bin_list list, u64 owners)
{
	owners &= locked->bin->owners[list];
	if (!owners)
		return NULL;
	return container_of(lists_of(locked, __builtin_ctzl(owners))[list].first, struct run, link);
}

static inline void move_to_list(struct locked_bin *locked, struct run *run, enum bin_list list)
{
	struct list *lists = lists_of(locked, run->owner);
	struct bin *bin = locked->bin;

	if (run->list == list)
		return;
	if (run->list < NR_LISTS) {
		list_del(&lists[run->list], &run->link);
		bin->owners[run->list] &= ~((u64)!lists[run->list].first << run->owner);
	}
	if (list < NR_LISTS) {
		(list < LIST_SPARSE ? list_add : list_add_tail)(&lists[list], &run->link);
		bin->owners[list] |= 1UL << run->owner;
	}
	counter_add(bin->sparse_runs, (list == LIST_SPARSE) - (run->list == LIST_SPARSE));
	run->list = list;
}

static inline void set_discarded(struct bin *bin, struct run *run, size_t pages)
{
	counter_add(bin->discarded_pages, pages - run->discarded);
	run->discarded = pages;
}

/* Files a run that has gained free blocks. */
static inline void relist(struct locked_bin *locked, struct run *run)
{
	size_t blocks = size_classes[locked->class].blocks;

	if (run->free_blocks < blocks) {
		move_to_list(locked, run,
			     run->free_blocks > blocks / 2 ? LIST_SPARSE :
			     run->free_blocks < blocks / 4 ? LIST_TIGHT :
							     LIST_DENSE);
		return;
	}
	move_to_list(locked, run, LIST_NONE);
	if (unlikely(run->discarded))
		set_discarded(locked->bin, run, 0);
	list_add(&locked->emptied, &run->link);
	counter_sub(locked->bin->runs, 1);
}

#endif
