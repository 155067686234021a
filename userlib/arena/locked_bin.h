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

static inline struct run *first_on_list(const struct bin *bin, enum bin_list list)
{
	struct list_node *node = bin->lists[list].first;

	return node ? container_of(node, struct run, link) : NULL;
}

static inline void move_to_list(struct bin *bin, struct run *run, enum bin_list list)
{
	if (run->list == list)
		return;
	if (run->list < NR_LISTS)
		list_del(&bin->lists[run->list], &run->link);
	if (list == LIST_DENSE)
		list_add(&bin->lists[list], &run->link);
	else if (list < NR_LISTS)
		list_add_tail(&bin->lists[list], &run->link);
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
		move_to_list(locked->bin, run,
			     run->free_blocks > blocks / 2 ? LIST_SPARSE : LIST_DENSE);
		return;
	}
	move_to_list(locked->bin, run, LIST_NONE);
	if (unlikely(run->discarded))
		set_discarded(locked->bin, run, 0);
	list_add(&locked->emptied, &run->link);
	counter_sub(locked->bin->runs, 1);
}

#endif
