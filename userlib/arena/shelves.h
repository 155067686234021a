/* SPDX-License-Identifier: MIT */
/* A locked bin, for bin.c and hollow.c. */
#ifndef ARENA_SHELVES_H
#define ARENA_SHELVES_H

#include "arena/arena.h"

/* Runs that become empty go to the page heap only after the lock is dropped. */
struct held_bin {
	struct arena *arena;
	struct bin *bin;
	unsigned int class;
	struct list emptied;
};

static inline struct held_bin bin_to_hold(struct arena *arena, unsigned int class)
{
	return (struct held_bin){ .arena = arena, .bin = &arena->bins[class], .class = class };
}

/* Unless @may_sleep, gives up on a lock that is stalled. */
enum lock_outcome bin_lock(struct bin *bin, bool may_sleep);
/* Frees the parcels that wait, and then the runs that were emptied. */
void bin_unlock(struct held_bin *held);

static inline struct run *shelf_first(const struct bin *bin, enum shelf shelf)
{
	struct list_node *node = bin->shelves[shelf].first;

	return node ? container_of(node, struct run, link) : NULL;
}

static inline void move_to_shelf(struct bin *bin, struct run *run, enum shelf shelf)
{
	if (run->shelf == shelf)
		return;
	if (run->shelf < NR_SHELVES)
		list_del(&bin->shelves[run->shelf], &run->link);
	if (shelf == SHELF_DENSE)
		list_add(&bin->shelves[shelf], &run->link);
	else if (shelf < NR_SHELVES)
		list_add_tail(&bin->shelves[shelf], &run->link);
	counter_add(bin->sparse_runs, (shelf == SHELF_SPARSE) - (run->shelf == SHELF_SPARSE));
	run->shelf = shelf;
}

static inline void set_hollow(struct bin *bin, struct run *run, unsigned int pages)
{
	counter_add(bin->hollow_pages, __builtin_popcount(pages) - __builtin_popcount(run->hollow));
	run->hollow = pages;
}

/* Files a run that has gained free blocks. */
static inline void reshelve(struct held_bin *held, struct run *run)
{
	size_t blocks = size_classes[held->class].blocks;

	if (run->free_blocks < blocks) {
		move_to_shelf(held->bin, run,
			      run->free_blocks > blocks / 2 ? SHELF_SPARSE : SHELF_DENSE);
		return;
	}
	move_to_shelf(held->bin, run, SHELF_NONE);
	if (unlikely(run->hollow))
		set_hollow(held->bin, run, 0);
	list_add(&held->emptied, &run->link);
	counter_sub(held->bin->runs, 1);
}

#endif
