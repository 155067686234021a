// SPDX-License-Identifier: MIT
/* The table of arenas. */
#include <string.h>

#include "arena/arena.h"
#include "base/cpu.h"
#include "base/meta.h"
#include "pages/demand.h"

struct arena_table *arena_table;
unsigned int nr_cpu_arenas;
struct lock arenas_lock, vacate_lock;

/* Static, so that start-up cannot fail. */
struct arena first_arena __sparse;
static union {
	struct arena_table table;
	char room[sizeof(struct arena_table) + FIRST_ARENAS * sizeof(struct arena *)];
} first;

static size_t table_bytes(size_t slots)
{
	return sizeof(struct arena_table) + slots * sizeof(struct arena *);
}

static void free_table(struct rcu_retiree *retiree)
{
	struct arena_table *table = container_of(retiree, struct arena_table, retiree);

	meta_free(table, table_bytes(table->slots));
}

static bool grow_table(void)
{
	struct arena_table *old = arena_table, *table = meta_alloc(table_bytes(2UL * old->slots));

	if (!table)
		return false;
	table->slots = 2 * old->slots;
	table->count = old->count;
	memcpy(table->arenas, old->arenas, old->count * sizeof(struct arena *));
	store_release(arena_table, table);
	if (old != &first.table)
		rcu_defer(&old->retiree, free_table);
	return true;
}

void arena_occupy(struct arena *arena, struct source *source)
{
	arena->pages.batches = &arena->batches;
	arena->home = arena->next_on_node = arena;
	demand_add_heaps(1);
	store_release(arena->pages.source, source);
}

static void publish(struct arena *arena)
{
	counter_add(nr_cpu_arenas, arena->serves_cpus);
	arena_table->arenas[arena_table->count] = arena;
	store_release(arena_table->count, arena_table->count + 1);
}

struct arena *arena_add(struct source *source, bool serves_cpus, unsigned int node)
{
	struct arena *arena;

	assert_locked(&arenas_lock, RANK_ARENAS);
	if (arena_table->count == arena_table->slots && !grow_table())
		return NULL;
	arena = meta_alloc(sizeof(*arena));
	if (!arena)
		return NULL;
	arena_occupy(arena, source);
	arena->serves_cpus = serves_cpus;
	arena->node = node;
	publish(arena);
	return arena;
}

struct arena *arena_create_for_node(unsigned int node)
{
	if (option(arenas) && nr_cpu_arenas >= option(arenas))
		return NULL;
	return arena_add(first_arena.pages.source, true, node);
}

bool arena_pin(struct arena *arena, bool may_wait)
{
	if (arena->serves_cpus)
		return true;
	if (!lock_if(&vacate_lock, RANK_VACATE, may_wait))
		return false;
	if (load_acquire(arena->pages.source))
		return true;
	unlock(&vacate_lock, RANK_VACATE);
	return false;
}

void arena_unpin(struct arena *arena)
{
	if (!arena->serves_cpus)
		unlock(&vacate_lock, RANK_VACATE);
}

static struct arena *entry_of(const struct arena_table *table, unsigned int index)
{
	return index < load_acquire(table->count) ? table->arenas[index] : NULL;
}

/* The first table is never retired, and stays right as far as it goes. */
struct arena *arena_at(unsigned int index)
{
	struct arena *arena;

	if (likely(index < FIRST_ARENAS))
		return entry_of(&first.table, index);
	lock(&arenas_lock, RANK_ARENAS);
	arena = entry_of(arena_table, index);
	unlock(&arenas_lock, RANK_ARENAS);
	return arena;
}

void arenas_init(struct source *source)
{
	unsigned int cpu = 0;

	arena_occupy(&first_arena, source);
	first_arena.serves_cpus = true;
	first_arena.node = current_node(&cpu);
	first.table.slots = FIRST_ARENAS;
	store_release(arena_table, &first.table);
	publish(&first_arena);
}
