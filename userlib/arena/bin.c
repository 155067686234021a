// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "arena/locked_bin.h"
#include "arena/placement.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "pages/poison.h"
#include "pages/zeroing.h"

/* A batch whose ends are further apart is unlikely to come from a few runs. */
#define SCATTERED_BYTES (256L << 10)

/* Holes may be left unused up to this share of a bin's blocks, and a run for each of a few owners. */
#define STRANDED_SHARE 16
#define STRANDED_RUNS_MAX 8
/* With no more holes than this share, a bin has little to gain from emptying its sparse runs. */
#define COMPACT_SHARE 4

/* Rises only in the child of a fork. */
static u32 epoch;

void bins_shun_inherited_runs(void)
{
	__atomic_add_fetch(&epoch, 1, __ATOMIC_RELAXED);
}

/* After a fork the lists may be half changed. Runs come back one by one, in adopt(). */
static __cold void repair(void *argument)
{
	struct locked_bin *locked = argument;
	struct bin *bin = locked->bin;
	unsigned int owners = locked->class < NR_OWNED_CLASSES ? NR_OWNERS : 1;

	bin->repaired = __atomic_add_fetch(&epoch, 1, __ATOMIC_RELAXED);
	while (owners--)
		zero_sparsely((char *)lists_of(locked, owners), sizeof(bin->lists), NULL);
	memset(bin->owners, 0, sizeof(bin->owners));
	WRITE_ONCE(bin->sparse_runs, 0);
	WRITE_ONCE(bin->discarded_pages, 0);
}

enum lock_outcome bin_lock(struct locked_bin *locked, bool may_sleep)
{
	enum lock_outcome outcome = lock_or_give_up(&locked->bin->lock, RANK_BIN, may_sleep);

	if (unlikely(outcome == LOCK_ORPHANED))
		repair(locked);
	return outcome;
}

static __cold void adopt(struct locked_bin *locked, struct run *run)
{
	bool dropped = run->epoch < locked->bin->repaired;

	run->epoch = READ_ONCE(epoch);
	if (!dropped) {
		/* It is listed again in front, where this epoch's runs are. */
		if (run->list < LIST_SPARSE)
			move_to_list(locked, run, LIST_NONE);
		return;
	}
	run->list = LIST_NONE;
	run->discarded = 0;
	run->free_blocks = 0;
	for (size_t bit = 0; bit < size_classes[run->class].blocks; bit++)
		run->free_blocks += run_bitmap(run)[bit / 64] >> bit % 64 & 1;
}

static size_t block_index(const struct size_class *shape, size_t offset, const void *block)
{
	size_t index = offset * shape->reciprocal >> 32;

	if (unlikely(index * shape->size != offset || index >= shape->blocks))
		report_bad_block(block);
	return index;
}

/*
 * Programs often free in the order of allocation, or in reverse. Counts the leading blocks that
 * are side by side and share the bitmap word of the first, and widens *@bits to cover them.
 */
static __always_inline size_t take_neighbours(const struct size_class *shape, size_t index,
					      void **blocks, size_t count, u64 *bits)
{
	uintptr_t next = (uintptr_t)blocks[0], step = count > 1 ? (uintptr_t)blocks[1] - next : 0;
	size_t bit = index % 64, taken = 1;

	if (step == shape->size)
		count = min_size(count, min_size(64 - bit, shape->blocks - index));
	else if (-step == shape->size)
		count = min_size(count, bit + 1);
	else
		return 1;
	while (taken < count && (uintptr_t)blocks[taken] == (next += step))
		taken++;
	*bits = ~0UL >> (64 - taken) << (step == shape->size ? bit : bit + 1 - taken);
	return taken;
}

/* Frees the leading blocks that lie in the run of the first. Returns how many: at least one. */
static size_t put_in_run(struct locked_bin *locked, void **blocks, size_t count)
{
	const struct size_class shape = size_classes[locked->class];
	struct run *run = run_of(blocks[0]);
	uintptr_t start = (uintptr_t)run_address(run);
	size_t length = run_bytes(run), offset = (uintptr_t)blocks[0] - start, done = 0;
	u64 *bitmap = run_bitmap(run);

	if (unlikely(run->kind != RUN_SMALL || run->class != locked->class || offset >= length))
		report_double_free(blocks[0]);
	if (unlikely(run->epoch != READ_ONCE(epoch)))
		adopt(locked, run);
	do {
		size_t index = block_index(&shape, offset, blocks[done]);
		u64 bits = 1UL << index % 64, twice;

		done += take_neighbours(&shape, index, blocks + done, count - done, &bits);
		twice = bitmap[index / 64] & bits;
		if (unlikely(twice))
			report_double_free((char *)start +
					   (round_down(index, 64) + ilog2(twice)) * shape.size);
		bitmap[index / 64] |= bits;
	} while (done < count && (offset = (uintptr_t)blocks[done] - start) < length);
	run->free_blocks += done;
	if (likely(run->list != LIST_AWAY))
		relist(locked, run);
	return done;
}

static void put_blocks(void *owner, void **blocks, size_t count)
{
	struct locked_bin *locked = owner;

	assert_locked(&locked->bin->lock, RANK_BIN);
	/* Scattered blocks miss the CPU's cache on every descriptor; let those misses overlap. */
	if (labs((char *)blocks[0] - (char *)blocks[count - 1]) > SCATTERED_BYTES)
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(run_of(blocks[i]), 1);
	for (size_t done = 0; done < count;)
		done += put_in_run(locked, blocks + done, count - done);
	counter_sub(locked->bin->blocks_out, count);
}

#define BACKLOG_OF(locked)                                                           \
	(&(struct backlog){ &(locked)->bin->lock, RANK_BIN, &(locked)->bin->backlog, \
			    &(locked)->arena->batches, locked, repair, put_blocks })

/* Not inlined, so that its array is off the stack during a purge. */
__noinline size_t bin_put_back_emptied(struct locked_bin *locked)
{
	size_t pages = 0;

	while (locked->emptied.first) {
		struct run *runs[RUNS_BATCH_MAX];
		size_t count = 0;

		while (locked->emptied.first && count < ARRAY_SIZE(runs)) {
			runs[count++] = container_of(locked->emptied.first, struct run, link);
			list_del(&locked->emptied, locked->emptied.first);
		}
		pages += runs_put_back(locked->arena, runs, count);
	}
	return pages;
}

static void free_emptied_runs(struct locked_bin *locked)
{
	if (locked->emptied.first)
		purge_if_due(locked->arena, bin_put_back_emptied(locked));
}

void bin_unlock_only(struct locked_bin *locked)
{
	unlock(&locked->bin->lock, RANK_BIN);
	if (backlog_waits(&locked->bin->backlog))
		backlog_drain(BACKLOG_OF(locked));
}

void bin_unlock(struct locked_bin *locked)
{
	bin_unlock_only(locked);
	free_emptied_runs(locked);
}

static void free_to_arena(struct arena *arena, unsigned int class, void **blocks, size_t count)
{
	struct locked_bin locked = bin_to_lock(arena, class);
	enum lock_outcome outcome = bin_lock(&locked, false);

	if (unlikely(outcome == LOCK_BUSY) && backlog_add(BACKLOG_OF(&locked), blocks, count)) {
		free_emptied_runs(&locked);
		return;
	}
	outcome = outcome ?: bin_lock(&locked, true);
	put_blocks(&locked, blocks, count);
	bin_unlock(&locked);
	placement_note(arena, outcome);
}

/* Moves the blocks of @arena to the front. Returns how many there are. */
static size_t gather(const struct arena *arena, void **blocks, size_t count)
{
	size_t gathered = 0;

	for (size_t i = 0; i < count; i++) {
		void *block = blocks[i];

		if (arena_of(block) == arena) {
			blocks[i] = blocks[gathered];
			blocks[gathered++] = block;
		}
	}
	return gathered;
}

void bin_free(unsigned int class, void **blocks, size_t count)
{
	ASSERT(count <= BATCH_MAX);
	while (count) {
		struct arena *arena = arena_of(blocks[0]);
		size_t own = arenas_several() ? gather(arena, blocks, count) : count;

		free_to_arena(arena, class, blocks, own);
		blocks += own;
		count -= own;
	}
}

void bin_free_now(unsigned int class, void *block)
{
	struct locked_bin locked = bin_to_lock(arena_of(block), class);

	bin_lock(&locked, true);
	put_blocks(&locked, &block, 1);
	bin_unlock(&locked);
}

void bin_check_live(struct run *run, const void *block)
{
	struct locked_bin locked = bin_to_lock(arena_of(block), run->class);
	size_t index = block_index(&size_classes[run->class],
				   (const char *)block - run_address(run), block);
	bool is_free;

	bin_lock(&locked, true);
	is_free = run_bitmap(run)[index / 64] >> index % 64 & 1;
	bin_unlock(&locked);
	if (is_free)
		report_double_free(block);
}

/* Apart from the loop over set bits, so that the compiler can use vectors. */
static void list_word_of_blocks(void **blocks, char *block, size_t size)
{
	for (size_t i = 0; i < 64; i++, block += size)
		blocks[i] = block;
}

static size_t take_from_run(struct locked_bin *locked, struct run *run, void **blocks, size_t count)
{
	struct bin *bin = locked->bin;
	size_t size = class_size(run->class), taken = 0;
	char *start = run_address(run);

	count = min_size(count, run->free_blocks);
	for (u64 *word = run_bitmap(run); taken < count; word++, start += 64 * size) {
		u64 bits = *word;

		if (bits == ~0UL && count - taken >= 64) {
			list_word_of_blocks(blocks + taken, start, size);
			taken += 64;
			bits = 0;
		}
		for (; bits && taken < count; bits &= bits - 1)
			blocks[taken++] = start + __builtin_ctzl(bits) * size;
		*word = bits;
	}
	run->free_blocks -= count;
	run->epoch = READ_ONCE(epoch);
	if (unlikely(run->discarded))
		set_discarded(bin, run, 0);
	bin->drawn_since_look += run->list == LIST_SPARSE;
	if (run->owner != locked->owner)
		move_to_list(locked, run, LIST_NONE);
	run->owner = locked->owner;
	move_to_list(locked, run, run->free_blocks ? LIST_DENSE : LIST_NONE);
	counter_add(bin->blocks_out, count);
	return count;
}

/* Passes over dense runs that were inherited. A list has those of this epoch in front. */
static struct run *first_dense_run(const struct locked_bin *locked, enum bin_list list, u64 owners)
{
	for (owners &= locked->bin->owners[list]; owners; owners &= owners - 1) {
		struct run *run = first_run(locked, list, owners);

		if (run->epoch == READ_ONCE(epoch))
			return run;
	}
	return NULL;
}

/* Whether the free blocks are at most a @share of the others, not counting so many @runs. */
static bool has_few_holes(const struct locked_bin *locked, size_t share, size_t runs)
{
	const struct bin *bin = locked->bin;

	return locked->class < NR_OWNED_CLASSES &&
	       sub_or_zero(bin->runs, runs) * size_classes[locked->class].blocks <=
		       bin->blocks_out + bin->blocks_out / share;
}

static bool may_strand_holes(const struct locked_bin *locked)
{
	size_t owners = __builtin_popcountl(locked->bin->owners[LIST_DENSE]);

	return !process_never_threaded() &&
	       has_few_holes(locked, STRANDED_SHARE, min_size(owners, STRANDED_RUNS_MAX));
}

/*
 * An owner's own runs come first, so that no cache line holds blocks of two CPUs. The blocks of a
 * sparse one lie closest together, but in a bin with many holes it needs time to empty. The few holes
 * of a tight run would scatter a thread's blocks, so those and other owners' dense runs are left
 * alone while that strands little.
 */
static struct run *choose_run(const struct locked_bin *locked)
{
	u64 own = 1UL << locked->owner, all = ~0UL, reach;
	struct run *sparse = first_run(locked, LIST_SPARSE, own), *run;

	if (sparse && has_few_holes(locked, COMPACT_SHARE, 0))
		return sparse;
	run = first_dense_run(locked, LIST_DENSE, own);
	if (run)
		return run;
	reach = may_strand_holes(locked) ? 0 : all;
	run = first_dense_run(locked, LIST_TIGHT, own & reach) ?: sparse;
	run = run ?: first_run(locked, LIST_SPARSE, all);
	run = run ?: first_dense_run(locked, LIST_DENSE, reach);
	run = run ?: first_dense_run(locked, LIST_TIGHT, reach);
	return run ?: first_run(locked, LIST_PURGED, all);
}

static size_t take_from_lists(struct locked_bin *locked, void **blocks, size_t count)
{
	size_t taken = 0;
	struct run *run;

	while (taken < count && (run = choose_run(locked)))
		taken += take_from_run(locked, run, blocks + taken, count - taken);
	return taken;
}

static void fill_new_run(struct run *run)
{
	size_t blocks = size_classes[run->class].blocks;

	run->free_blocks = blocks;
	run->list = LIST_NONE;
	run->owner = 0;
	run->discarded = 0;
	for (size_t bit = 0; bit < blocks; bit += 64)
		run_bitmap(run)[bit / 64] = ~0UL >> (64 - min_size(64, blocks - bit));
	if (unlikely(option(check)))
		memset(run_address(run), POISON_FREE, run_bytes(run));
}

/* Takes only runs that the batch reaches into. */
static size_t take_from_new_runs(struct locked_bin *locked, void **blocks, size_t count,
				 bool may_sleep)
{
	const struct size_class *shape = &size_classes[locked->class];
	struct run_request request = { .size = shape->pages * PAGE_BYTES,
				       .class = locked->class,
				       .kind = density_of_small(shape->size) };
	struct run *runs[RUNS_BATCH_MAX];
	size_t made = count > shape->blocks ? min_size(count / shape->blocks, ARRAY_SIZE(runs)) : 1;
	size_t taken = 0;

	made = runs_try_alloc(locked->arena, &request, runs, made, may_sleep);
	if (!made || made == STALLED)
		return made;
	for (size_t i = 0; i < made; i++)
		fill_new_run(runs[i]);
	/* The lock was not stalled a moment ago, so this hardly ever sleeps. */
	bin_lock(locked, true);
	counter_add(locked->bin->runs, made);
	for (size_t i = 0; i < made; i++)
		taken += take_from_run(locked, runs[i], blocks + taken, count - taken);
	bin_unlock(locked);
	return taken;
}

static size_t try_alloc(struct locked_bin locked, void **blocks, size_t count, bool may_sleep)
{
	enum lock_outcome outcome = bin_lock(&locked, may_sleep);
	size_t taken;

	/* While the lock is stalled, what some free serves others. */
	if (unlikely(outcome == LOCK_BUSY)) {
		taken = backlog_take(BACKLOG_OF(&locked), blocks, count);
		free_emptied_runs(&locked);
		return taken ?: STALLED;
	}
	taken = take_from_lists(&locked, blocks, count);
	bin_unlock(&locked);
	placement_note(locked.arena, outcome);
	return taken ?: take_from_new_runs(&locked, blocks, count, may_sleep);
}

size_t bin_alloc(struct arena *arena, unsigned int class, unsigned int owner, void **blocks,
		 size_t count)
{
	for (struct detour detour = detour_from(arena);; detour_next(&detour)) {
		struct locked_bin locked = bin_to_lock(detour.arena, class);
		size_t taken;

		locked.owner = class < NR_OWNED_CLASSES ? owner % NR_OWNERS : 0;
		taken = try_alloc(locked, blocks, count, detour.may_sleep);
		if (taken != STALLED)
			return taken;
	}
}
