// SPDX-License-Identifier: MIT
#include "base/lock.h"
#include "base/meta.h"
#include "pages/directory.h"
#include "pages/page.h"

#define MIN_SLOTS 124
/* A huge block has a shortcut if its place is vacant: nine in ten of a thousand do. */
#define SHORTCUTS 8191

struct directory *directory;
/* Each change takes effect by one store, so an orphaned lock needs no repair. */
static struct lock directory_lock;
/*
 * Copies of the entries of huge blocks, which spare each realloc() the lock. A copy changes only when
 * the block's owner resizes or frees it, so the owner can read it. It is made after its entry and
 * dropped before, so a fork leaves none behind.
 */
static struct extent shortcuts[SHORTCUTS] __sparse;

static size_t table_bytes(size_t slots)
{
	return sizeof(struct directory) + slots * sizeof(struct extent);
}

static bool is_live(const void *base)
{
	return base && base != EXTENT_REMOVED;
}

static void write_extent(struct extent *slot, const struct extent *extent)
{
	WRITE_ONCE(slot->huge_size, extent->huge_size);
	WRITE_ONCE(slot->heap, extent->heap);
	WRITE_ONCE(slot->colour, extent->colour);
	WRITE_ONCE(slot->slack, extent->slack);
	slot->history = extent->history;
	/* Pairs with the loads of those who read without the lock. */
	store_release(slot->base, extent->base);
}

static struct extent read_extent(const struct extent *slot, const void *base)
{
	return (struct extent){ .base = (void *)base,
				.huge_size = READ_ONCE(slot->huge_size),
				.heap = READ_ONCE(slot->heap),
				.colour = READ_ONCE(slot->colour),
				.slack = READ_ONCE(slot->slack) };
}

static struct extent *shortcut_for(const void *base)
{
	return &shortcuts[(uintptr_t)base / CHUNK_BYTES % SHORTCUTS];
}

static void set_shortcut(const struct extent *extent)
{
	struct extent *shortcut = shortcut_for(extent->base);

	if (extent->huge_size && (!shortcut->base || shortcut->base == extent->base))
		write_extent(shortcut, extent);
}

static void drop_shortcut(const void *base)
{
	if (base && shortcut_for(base)->base == base)
		WRITE_ONCE(shortcut_for(base)->base, NULL);
	order_for_fork();
}

/* The slot that holds @base, or else the empty one where it belongs. */
static struct extent *probe(struct directory *table, const void *base)
{
	size_t slot = ((uintptr_t)base / CHUNK_BYTES * 0x9e3779b97f4a7c15 >> 32) % table->slots;

	while (table->extents[slot].base && table->extents[slot].base != base)
		slot = (slot + 1) % table->slots;
	return &table->extents[slot];
}

static void fill(struct directory *table, const struct extent *extent)
{
	struct extent *slot = probe(table, extent->base);

	ASSERT(!slot->base);
	counter_add(table->filled, 1);
	write_extent(slot, extent);
}

static void free_table(struct rcu_retiree *retiree)
{
	struct directory *table = container_of(retiree, struct directory, retiree);

	meta_free(table, table_bytes(table->slots));
}

static struct directory *rebuild(const struct directory *old)
{
	size_t old_slots = old ? old->slots : 0, live = 0, slots;
	struct directory *table;

	for (size_t i = 0; i < old_slots; i++)
		live += is_live(old->extents[i].base);
	slots = max_size(MIN_SLOTS, 4 * live);
	table = meta_alloc(table_bytes(slots));
	if (!table)
		return NULL;
	table->slots = slots;
	for (size_t i = 0; i < old_slots; i++)
		if (is_live(old->extents[i].base))
			fill(table, &old->extents[i]);
	return table;
}

/* Returns with the lock held, whether or not there is room for another entry. */
static bool lock_with_room(void)
{
	struct directory *old, *table;

	lock(&directory_lock, RANK_DIRECTORY);
	old = directory;
	if (old && old->filled < old->slots / 2)
		return true;
	table = rebuild(old);
	if (!table)
		return false;
	store_release(directory, table);
	if (old)
		rcu_defer(&old->retiree, free_table);
	return true;
}

bool directory_add(const struct extent *extent)
{
	bool room = lock_with_room();

	if (room) {
		fill(directory, extent);
		set_shortcut(extent);
	}
	unlock(&directory_lock, RANK_DIRECTORY);
	return room;
}

/* The lock keeps a thread that is given the old addresses from meeting the old entry. */
bool directory_move(const struct extent *from, const struct extent *to)
{
	bool room = lock_with_room(), moved;
	struct extent *old = probe(directory, from->base);

	drop_shortcut(from->base);
	moved = room && os_move(from->base, extent_bytes(from), to->base, extent_bytes(to));
	if (moved) {
		WRITE_ONCE(old->base, EXTENT_REMOVED);
		fill(directory, to);
	}
	unlock(&directory_lock, RANK_DIRECTORY);
	if (!room)
		os_unmap(to->base, extent_bytes(to));
	return moved;
}

/* Returns with the lock held, whether or not there is an entry. */
static struct extent *lock_entry(const void *base, struct extent *found)
{
	struct extent *slot;

	lock(&directory_lock, RANK_DIRECTORY);
	slot = directory ? probe(directory, base) : NULL;
	if (!slot || !slot->base)
		return NULL;
	if (found)
		*found = *slot;
	return slot;
}

bool directory_find(const void *base, struct extent *found)
{
	struct extent *slot = shortcut_for(base);

	if (base && load_acquire(slot->base) == base) {
		if (found)
			*found = *slot;
		return true;
	}
	slot = lock_entry(base, found);
	unlock(&directory_lock, RANK_DIRECTORY);
	return slot;
}

bool directory_remove(const void *base, struct extent *found)
{
	struct extent *slot = lock_entry(base, found);

	drop_shortcut(base);
	if (slot)
		WRITE_ONCE(slot->base, EXTENT_REMOVED);
	unlock(&directory_lock, RANK_DIRECTORY);
	return slot;
}

void directory_update(const struct extent *extent)
{
	struct extent *slot = lock_entry(extent->base, NULL);

	if (slot) {
		write_extent(slot, extent);
		set_shortcut(extent);
	}
	unlock(&directory_lock, RANK_DIRECTORY);
}

void directory_walk(void (*visit)(const struct extent *extent, void *context), void *context)
{
	struct directory *table = load_acquire(directory);

	for (size_t i = 0; table && i < table->slots; i++) {
		const struct extent *slot = &table->extents[i];
		struct extent copy = read_extent(slot, load_acquire(slot->base));

		if (is_live(copy.base))
			visit(&copy, context);
	}
}

void directory_walk_locked(void (*visit)(const struct extent *extent, void *context), void *context)
{
	lock(&directory_lock, RANK_DIRECTORY);
	directory_walk(visit, context);
	unlock(&directory_lock, RANK_DIRECTORY);
}
