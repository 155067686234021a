// SPDX-License-Identifier: GPL-2.0
/*
 * The rare paths all at once, on the shadow heap: stalled locks, backlogs, detours, purged
 * sparse runs, huge pages and forks. It runs until each has been seen, and for at least STORM_SECONDS.
 */
#include "arena/purge.h"
#include "arena/locked_bin.h"
#include "fixture.h"
#include "pages/thp.h"
#include "pcmalloc.h"
#include "shadow.h"

#define STALL_US 500
#define SIEVE_BLOCKS 1200
#define SURVIVOR_EVERY 8
/* Freeing this puts an arena far above its cap, just as runs become empty. */
#define BALLAST_BYTES (24 * MiB)
#define SIGHTINGS 3

/* Blocks that share pages, that straddle them, and that have several. */
static const size_t sieve_sizes[] = { 640, 5000, 14000 };

enum event {
	DEFERRED_BLOCK,
	DEFERRED_RUN,
	DETOUR,
	PURGED_RUN,
	STEP_REST,
	ORPHANED_LOCK,
	NR_EVENTS
};

static const char *const event_names[NR_EVENTS] = {
	"deferred blocks", "deferred runs",  "detours",
	"purged runs",	   "rests of steps", "orphaned locks",
};

static unsigned int sightings[NR_EVENTS];
static bool stalling;

static void saw(enum event event, bool seen)
{
	__atomic_add_fetch(&sightings[event], seen, __ATOMIC_RELAXED);
}

static void stall(void)
{
	WRITE_ONCE(stalling, true);
	usleep(STALL_US);
	WRITE_ONCE(stalling, false);
}

static void stall_bin(struct arena *arena, size_t size)
{
	struct locked_bin locked = bin_to_lock(arena, size_to_class(size));

	bin_lock(&locked, true);
	stall();
	saw(DEFERRED_BLOCK, READ_ONCE(locked.bin->backlog));
	saw(PURGED_RUN, locked.bin->discarded_pages);
	bin_unlock(&locked);
}

static void stall_page_heap(struct arena *arena)
{
	page_heap_lock(&arena->pages);
	stall();
	saw(DEFERRED_RUN, READ_ONCE(arena->pages.backlog));
	saw(STEP_REST, arena->pages.step_rest || !thp_is_possible(&arena->pages));
	/* No CPU has it for its own. */
	saw(DETOUR, !READ_ONCE(arena->cpus) && arena->pages.counts.active);
	page_heap_unlock(&arena->pages);
}

/* Acts like a thread that is preempted again and again with a lock in hand. */
static void *stall_locks(void *arg)
{
	u64 state = new_seed();

	while (running()) {
		struct arena *arena = arena_at(next_random(&state) % READ_ONCE(nr_cpu_arenas));
		size_t choice = next_random(&state) % (ARRAY_SIZE(sieve_sizes) + 1);

		if (!arena)
			continue;
		if (choice < ARRAY_SIZE(sieve_sizes))
			stall_bin(arena, sieve_sizes[choice]);
		else
			stall_page_heap(arena);
		usleep(STALL_US / 4);
	}
	return arg;
}

static void *filled(size_t size, int byte)
{
	void *block = pcmalloc_calloc(1, size);

	check(block && filled_with(block, 0, size), "calloc(1, %zu) failed or is not zero", size);
	return memset(block, byte, size);
}

static void free_filled(void *block, size_t size, int byte)
{
	check(filled_with(block, byte, size), "the live block %p was overwritten", block);
	pcmalloc_free(block);
}

/* Leaves sparse runs, and then empties them while others purge them. */
static void sieve(size_t size, u64 *state)
{
	int byte = 1 + next_random(state) % 255;
	void *blocks[SIEVE_BLOCKS], *ballast = pcmalloc_malloc(BALLAST_BYTES);

	for (int i = 0; i < SIEVE_BLOCKS; i++)
		blocks[i] = filled(size, byte);
	for (int i = 0; i < SIEVE_BLOCKS; i++)
		if (i % SURVIVOR_EVERY)
			free_filled(blocks[i], size, byte);
	usleep(next_random(state) % (8 * STALL_US));
	pcmalloc_free(ballast);
	for (int i = 0; i < SIEVE_BLOCKS; i += SURVIVOR_EVERY)
		free_filled(blocks[i], size, byte);
}

/* A block that grows this far is huge. */
static void grow_a_buffer(void)
{
	char *block = pcmalloc_realloc(filled(100, 1), 2 * MiB);

	check(block, "realloc failed");
	block[2 * MiB - 1] = 1;
	free_filled(block, 100, 1);
}

static void *sieve_on(void *arg)
{
	u64 state = new_seed();

	while (running()) {
		sieve(sieve_sizes[next_random(&state) % ARRAY_SIZE(sieve_sizes)], &state);
		grow_a_buffer();
	}
	return arg;
}

static void *shadow_on(void *arg)
{
	while (running())
		shadow_run_shared(2, 1000);
	return arg;
}

static void *trim_on(void *arg)
{
	while (running()) {
		pcmalloc_trim();
		usleep(10 * STALL_US);
	}
	return arg;
}

/* The child goes on with the forking thread's blocks, in whatever state the others left the heap. */
static void fork_and_work(struct shadow *shadow)
{
	bool orphans;
	u64 state = new_seed();
	pid_t pid;

	shadow_run(shadow, state, 100);
	orphans = READ_ONCE(stalling);
	pid = fork();
	check(pid >= 0, "fork: %m");
	if (!pid) {
		shadow_run(shadow, state + 1, 200);
		sieve(sieve_sizes[next_random(&state) % ARRAY_SIZE(sieve_sizes)], &state);
		grow_a_buffer();
		pcmalloc_trim();
		shadow_clear(shadow);
		_exit(0);
	}
	saw(ORPHANED_LOCK, orphans);
	reap(pid);
}

static const char *missing_event(void)
{
	for (int event = 0; event < NR_EVENTS; event++)
		if (READ_ONCE(sightings[event]) < SIGHTINGS)
			return event_names[event];
	return NULL;
}

static void check_nothing_is_left(void)
{
	struct arena *arena;

	pcmalloc_trim();
	for (unsigned int i = 0; (arena = arena_at(i)); i++) {
		const struct page_heap *heap = &arena->pages;

		for_each_class(class) {
			check_eq(arena->bins[class].blocks_out, 0);
			check_eq(arena->bins[class].runs, 0);
			check_eq(arena->bins[class].sparse_runs, 0);
			check_eq(arena->bins[class].discarded_pages, 0);
		}
		check_eq(arena->batches.in_use, 0);
		check_eq(heap->huge_bytes, 0);
		check_eq(heap->counts.active, 0);
		check_eq(heap->large_bytes, 0);
		check_eq(heap->counts.kept[STAGE_DIRTY] + heap->counts.kept[STAGE_LAZY], 0);
	}
	check_eq(demand.counts.active | all_kept(&demand.counts) | demand.huge, 0);
}

static void storm(void)
{
	void *(*const jobs[])(void *) = { stall_locks, sieve_on, sieve_on, shadow_on, trim_on };
	const char *seconds = getenv("STORM_SECONDS");
	double end = now() + (seconds ? atof(seconds) : 1);
	pthread_t threads[ARRAY_SIZE(jobs)];
	static struct shadow shadow;

	ensure_initialized();
	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
		threads[i] = spawn(jobs[i], NULL);
	while (now() < end || missing_event()) {
		check(now() < end + 40 * slowdown() || !missing_event(), "too few %s",
		      missing_event());
		fork_and_work(&shadow);
	}
	stop_threads(threads, ARRAY_SIZE(threads));
	shadow_clear(&shadow);
	check_nothing_is_left();
	for (int event = 0; event < NR_EVENTS; event++)
		note("%s: %u", event_names[event], sightings[event]);
}

#define HASTY "dirty_decay:20ms,lazy_decay:20ms,cache_sweep:10ms"

TEST(with_the_helper, .conf = HASTY ",huge_pages:on", .timeout = 180)
{
	storm();
}

TEST(without_the_helper, .conf = HASTY ",purge_thread:off", .timeout = 180)
{
	storm();
}

TEST(in_the_fallback, .conf = "rseq:off,purge_thread:off", .timeout = 180)
{
	storm();
}

/* The storm seldom gets here: the backlog empties a run under a purger, far above the cap. */
TEST(a_purger_does_not_wait_for_its_own_purge_lock, .conf = "purge_thread:off,dirty_ratio:10000",
     .timeout = 10)
{
	struct arena *arena = new_arena();
	unsigned int class = size_to_class(sieve_sizes[1]);
	size_t per_run = size_classes[class].blocks;
	void *blocks[2][BATCH_MAX];

	become_threaded();
	for (int run = 0; run < 2; run++)
		check_eq(bin_alloc(arena, class, 0, blocks[run], per_run), per_run);
	bin_free(class, blocks[0], per_run - 1);
	take_pages(arena, PAGES(MiB));
	give_pages(take_pages(arena, PAGES(BALLAST_BYTES)));
	check_eq(pcmalloc_ctl("dirty_ratio", NULL, "1"), 0);

	lock(&arena->bins[class].lock, RANK_BIN);
	lock_count(RANK_BIN, -1);
	bin_free(class, blocks[1], per_run);
	lock_count(RANK_BIN, 1);
	unlock(&arena->bins[class].lock, RANK_BIN);
	check(arena->bins[class].backlog, "no batch was left");
	purge_all(arena, true);
	check_eq(arena->bins[class].runs, 1);
	check_eq(arena->pages.counts.kept[STAGE_DIRTY], 0);
}
