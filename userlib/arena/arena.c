// SPDX-License-Identifier: MIT
/*
 * The CPUs of a NUMA node start out sharing an arena, which keeps free memory in one pool. Pages
 * are local because those CPUs touch them first. A CPU that keeps colliding with others moves to
 * an arena of its own.
 */
#include <string.h>

#include "arena/arena.h"
#include "base/cpu.h"
#include "base/meta.h"
#include "base/os.h"
#include "options/options.h"

/* This many collisions in this time cost about a hundredth of a CPU. */
#define COLLISIONS_TO_MOVE 1024
#define COLLISION_WINDOW_MS 25

#define FIRST_SLOTS 4

struct arena_table *arena_table;
unsigned int nr_cpu_arenas;

/* Each change takes effect by one store, so an orphaned lock needs no repair. */
static struct lock table_lock;
static struct arena *cpu_arenas[MAX_CPUS] __sparse;

/* Static, so that start-up cannot fail. */
static struct arena first_arena __sparse;
static union {
	struct arena_table table;
	char room[sizeof(struct arena_table) + FIRST_SLOTS * sizeof(struct arena *)];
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
		rcu_retire(&old->retiree, free_table);
	return true;
}

static void publish(struct arena *arena)
{
	arena->index = arena_table->count;
	arena_table->arenas[arena->index] = arena;
	store_release(arena_table->count, arena->index + 1);
}

static struct arena *create_locked(struct source *source, bool cached, unsigned int node)
{
	struct arena *arena;

	assert_locked(&table_lock, RANK_ARENAS);
	if (arena_table->count == arena_table->slots && !grow_table())
		return NULL;
	arena = meta_alloc(sizeof(*arena));
	if (!arena)
		return NULL;
	arena->source = source;
	arena->cached = cached;
	arena->node = node;
	counter_add(nr_cpu_arenas, cached);
	publish(arena);
	return arena;
}

struct arena *arena_create(struct source *source)
{
	struct arena *arena;

	lock(&table_lock, RANK_ARENAS);
	arena = create_locked(source, false, 0);
	unlock(&table_lock, RANK_ARENAS);
	return arena;
}

struct arena *arena_at(unsigned int index)
{
	struct arena *arena;

	lock(&table_lock, RANK_ARENAS);
	arena = index < arena_table->count ? arena_table->arenas[index] : NULL;
	unlock(&table_lock, RANK_ARENAS);
	return arena;
}

void arenas_init(struct source *source)
{
	unsigned int cpu = 0;

	first_arena.source = source;
	first_arena.cached = true;
	first_arena.node = current_node(&cpu);
	nr_cpu_arenas = 1;
	first.table.slots = FIRST_SLOTS;
	store_release(arena_table, &first.table);
	publish(&first_arena);
}

static struct arena *create_for_node(unsigned int node)
{
	if (option(arenas) && nr_cpu_arenas >= option(arenas))
		return NULL;
	return create_locked(first_arena.source, true, node);
}

static struct arena *least_used_on_node(unsigned int node)
{
	struct arena *best = NULL;

	for (unsigned int i = 0; i < arena_table->count; i++) {
		struct arena *arena = arena_table->arenas[i];

		if (arena->cached && arena->node == node && (!best || arena->cpus < best->cpus))
			best = arena;
	}
	return best;
}

static void assign(unsigned int cpu, struct arena *arena)
{
	if (cpu_arenas[cpu])
		counter_sub(cpu_arenas[cpu]->cpus, 1);
	counter_add(arena->cpus, 1);
	store_release(cpu_arenas[cpu], arena);
}

static __noinline struct arena *choose_first_time(unsigned int cpu)
{
	struct arena *arena;
	unsigned int node;

	if (!process_threaded())
		return &first_arena;
	node = current_node(&cpu);
	lock(&table_lock, RANK_ARENAS);
	if (!cpu_arenas[cpu])
		assign(cpu, least_used_on_node(node) ?: create_for_node(node) ?: &first_arena);
	arena = cpu_arenas[cpu];
	unlock(&table_lock, RANK_ARENAS);
	return arena;
}

struct arena *arena_choose(void)
{
	unsigned int cpu;

	if (process_never_threaded())
		return &first_arena;
	cpu = current_cpu();
	return load_acquire(cpu_arenas[cpu]) ?: choose_first_time(cpu);
}

static void move_off(struct arena *crowded)
{
	unsigned int cpu = current_cpu();
	struct arena *arena;

	lock(&table_lock, RANK_ARENAS);
	if (cpu_arenas[cpu] == crowded && crowded->cpus > 1) {
		arena = create_for_node(crowded->node) ?: least_used_on_node(crowded->node);
		if (arena && arena->cpus + 1 < crowded->cpus)
			assign(cpu, arena);
	}
	unlock(&table_lock, RANK_ARENAS);
}

void arena_note_collision(struct arena *arena)
{
	u64 now;

	if (READ_ONCE(arena->cpus) < 2 ||
	    __atomic_add_fetch(&arena->collisions, 1, __ATOMIC_RELAXED) % COLLISIONS_TO_MOVE)
		return;
	now = os_now_ms();
	if (now - __atomic_exchange_n(&arena->collisions_since_ms, now, __ATOMIC_RELAXED) <=
	    COLLISION_WINDOW_MS)
		move_off(arena);
}
