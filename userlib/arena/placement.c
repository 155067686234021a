// SPDX-License-Identifier: MIT
#include "arena/placement.h"
#include "base/cpu.h"
#include "base/os.h"
#include "options/options.h"

/* This many collisions in this time cost a CPU about a hundredth of it. */
#define WAITS_TO_MOVE 1024
#define WAIT_WINDOW_MS 25
/* Behind a saturated lock waits are long and so few: then it is enough that one try in 8 waits. */
#define SATURATED_SHARE 8
/* A sleep takes two system calls, and as long as several collisions. */
#define WAITS_PER_SLEEP 4
/* CPUs this far apart share a count, which at worst moves one of them early. */
#define WAIT_COUNTS 256

/* Long enough that a CPU which is sent back in error loses little by moving again. */
#define REVIEW_MS 2000

static struct arena *cpu_arenas[MAX_CPUS] __sparse;
static unsigned int cpus_seen; /* one more than the highest */

static struct waits {
	u64 count;
	u64 since_ms, locks; /* when the count began, and the locks taken in the arena until then */
} __cacheline_aligned waits[WAIT_COUNTS] __sparse;

/* The first arena made for @node, or NULL. */
static struct arena *home_of(unsigned int node)
{
	for (unsigned int i = 0; i < arena_table->count; i++)
		if (arena_table->arenas[i]->serves_cpus && arena_table->arenas[i]->node == node)
			return arena_table->arenas[i];
	return NULL;
}

static struct arena *add_after(struct arena *arena)
{
	struct arena *added = arena_create_for_node(arena->node);

	if (added) {
		added->home = arena->home;
		added->next_on_node = arena->next_on_node;
		store_release(arena->next_on_node, added);
	}
	return added;
}

static void assign(unsigned int cpu, struct arena *arena)
{
	if (cpu_arenas[cpu])
		counter_sub(cpu_arenas[cpu]->cpus, 1);
	counter_add(arena->cpus, 1);
	cpus_seen = max_size(cpus_seen, cpu + 1);
	store_release(cpu_arenas[cpu], arena);
}

static struct arena *least_used(struct arena *ring)
{
	struct arena *best = ring;

	for (struct arena *arena = ring->next_on_node; arena != ring; arena = arena->next_on_node)
		if (arena->cpus < best->cpus)
			best = arena;
	return best;
}

/* Evens the arenas out before it adds one, so that there are no more than the load needs. */
static void move_off(unsigned int cpu, struct arena *crowded)
{
	struct arena *arena = least_used(crowded);

	if (crowded->cpus < 2)
		return;
	if (arena->cpus + 1 >= crowded->cpus)
		arena = add_after(crowded);
	if (arena)
		assign(cpu, arena);
}

struct arena *placement_seat(unsigned int cpu, unsigned int node)
{
	struct arena *arena;

	lock(&arenas_lock, RANK_ARENAS);
	if (!cpu_arenas[cpu]) {
		assign(cpu, home_of(node) ?: arena_create_for_node(node) ?: &first_arena);
		if (!option(share_arenas))
			move_off(cpu, cpu_arenas[cpu]);
	}
	arena = cpu_arenas[cpu];
	unlock(&arenas_lock, RANK_ARENAS);
	return arena;
}

static __noinline struct arena *choose_first_time(unsigned int cpu)
{
	unsigned int node;

	if (!process_threaded())
		return &first_arena;
	node = current_node(&cpu);
	return placement_seat(cpu, node);
}

struct arena *arena_choose(void)
{
	unsigned int cpu;

	if (process_never_threaded())
		return &first_arena;
	cpu = current_cpu();
	return load_acquire(cpu_arenas[cpu]) ?: choose_first_time(cpu);
}

static u64 locks_taken(const struct arena *arena)
{
	u64 taken = READ_ONCE(arena->pages.lock.counts.taken);

	for_each_class(class)
		taken += READ_ONCE(arena->bins[class].lock.counts.taken);
	return taken;
}

/* For a CPU that has just counted WAITS_TO_MOVE waits. */
static bool waits_too_much(struct waits *own, const struct arena *arena, u64 now_ms)
{
	u64 locks = locks_taken(arena);
	u64 elapsed_ms = now_ms - __atomic_exchange_n(&own->since_ms, now_ms, __ATOMIC_RELAXED);
	u64 taken = locks - __atomic_exchange_n(&own->locks, locks, __ATOMIC_RELAXED);

	return elapsed_ms <= WAIT_WINDOW_MS ||
	       (taken && taken <= (u64)WAITS_TO_MOVE * SATURATED_SHARE * READ_ONCE(arena->cpus));
}

/* A wait to free into another CPU's arena does not count, since moving would not end it. */
void placement_note_wait(unsigned int cpu, struct arena *arena, enum lock_outcome outcome,
			 u64 (*clock_ms)(void))
{
	struct waits *own = &waits[cpu % WAIT_COUNTS];

	if (READ_ONCE(cpu_arenas[cpu]) != arena || READ_ONCE(arena->cpus) < 2)
		return;
	counter_add_racy(own->count, outcome == LOCK_SLEPT ? WAITS_PER_SLEEP : 1);
	if (READ_ONCE(own->count) < WAITS_TO_MOVE)
		return;
	WRITE_ONCE(own->count, 0);
	if (!waits_too_much(own, arena, clock_ms()) || !trylock(&arenas_lock, RANK_ARENAS))
		return;
	if (cpu_arenas[cpu] == arena)
		move_off(cpu, arena);
	unlock(&arenas_lock, RANK_ARENAS);
}

void placement_note_own_wait(struct arena *arena, enum lock_outcome outcome)
{
	placement_note_wait(current_cpu(), arena, outcome, os_now_ms);
}

/* Its CPUs would stay at home even if they collided every time that they took a lock. */
static bool is_quiet(struct arena *arena, u64 elapsed_ms)
{
	u64 before = arena->locks_at_review;

	arena->locks_at_review = locks_taken(arena);
	return (arena->locks_at_review - before) * WAIT_WINDOW_MS <
	       elapsed_ms * WAITS_TO_MOVE * arena->cpus;
}

static void send_home(struct arena *arena)
{
	for (unsigned int cpu = 0; cpu < cpus_seen; cpu++)
		if (cpu_arenas[cpu] == arena)
			assign(cpu, arena->home);
}

bool placement_review(u64 now_ms)
{
	static u64 reviewed_ms;
	bool due = now_ms - reviewed_ms >= REVIEW_MS, away = false;

	if (!arenas_several() || !option(share_arenas))
		return false;
	lock(&arenas_lock, RANK_ARENAS);
	for (unsigned int i = 0; i < arena_table->count; i++) {
		struct arena *arena = arena_table->arenas[i];

		if (arena == arena->home)
			continue;
		/* The first review only starts the count. */
		if (due && is_quiet(arena, reviewed_ms ? now_ms - reviewed_ms : 0))
			send_home(arena);
		away |= arena->cpus;
	}
	if (due)
		reviewed_ms = away ? now_ms : 0;
	unlock(&arenas_lock, RANK_ARENAS);
	return away;
}

/* Whoever holds the table's lock may be stalled too. */
static struct arena *next_or_new(struct detour *detour)
{
	struct arena *next = load_acquire(detour->arena->next_on_node);

	if (next != detour->home)
		return next;
	if (!trylock(&arenas_lock, RANK_ARENAS))
		return NULL;
	next = detour->arena->next_on_node;
	if (next == detour->home)
		next = add_after(detour->arena);
	unlock(&arenas_lock, RANK_ARENAS);
	return next;
}

void detour_next(struct detour *detour)
{
	struct arena *next = ++detour->tries < DETOUR_ARENAS ? next_or_new(detour) : NULL;

	detour->arena = next ?: detour->home;
	detour->may_sleep = !next;
}
