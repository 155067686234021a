// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "arena/placement.h"
#include "arena/poison.h"
#include "arena/runs.h"
#include "arena/shelves.h"

/* A batch whose ends are further apart is unlikely to come from a few runs. */
#define SCATTERED_BYTES (256L << 10)

/* After a fork the shelves may be half changed. Runs come back one by one, in adopt(). */
static enum lock_outcome repaired(struct bin *bin, enum lock_outcome outcome)
{
	if (unlikely(outcome == LOCK_ORPHANED)) {
		bin->epoch++;
		memset(bin->shelves, 0, sizeof(bin->shelves));
		WRITE_ONCE(bin->sparse_runs, 0);
		WRITE_ONCE(bin->hollow_pages, 0);
	}
	return outcome;
}

enum lock_outcome bin_lock(struct bin *bin, bool may_sleep)
{
	return repaired(bin, lock_or_give_up(&bin->lock, RANK_BIN, may_sleep));
}

static bool bin_trylock(struct bin *bin)
{
	return repaired(bin, trylock(&bin->lock, RANK_BIN));
}

static __cold void adopt(struct bin *bin, struct run *run)
{
	run->epoch = bin->epoch;
	run->shelf = SHELF_NONE;
	run->hollow = 0;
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
static size_t put_in_run(struct held_bin *held, void **blocks, size_t count)
{
	const struct size_class shape = size_classes[held->class];
	struct run *run = run_of(blocks[0]);
	uintptr_t start = (uintptr_t)run_address(run);
	size_t length = run_bytes(run), offset = (uintptr_t)blocks[0] - start, done = 0;
	u64 *bitmap = run_bitmap(run);

	if (unlikely(run->kind != RUN_SMALL || run->class != held->class || offset >= length))
		report_double_free(blocks[0]);
	if (unlikely(run->epoch != held->bin->epoch))
		adopt(held->bin, run);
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
	if (likely(run->shelf != SHELF_AWAY))
		reshelve(held, run);
	return done;
}

static void put_blocks(struct held_bin *held, void **blocks, size_t count)
{
	assert_locked(&held->bin->lock, RANK_BIN);
	/* Scattered blocks miss the CPU's cache on every descriptor; let those misses overlap. */
	if (labs((char *)blocks[0] - (char *)blocks[count - 1]) > SCATTERED_BYTES)
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(run_of(blocks[i]), 1);
	for (size_t done = 0; done < count;)
		done += put_in_run(held, blocks + done, count - done);
	counter_sub(held->bin->blocks_out, count);
}

static void open_parcels(struct held_bin *held)
{
	u64 parcels = __atomic_exchange_n(&held->bin->parcels, 0, __ATOMIC_ACQUIRE);

	for (u64 left = parcels; left; left &= left - 1) {
		struct parcel *parcel = &held->arena->parcels[__builtin_ctzl(left)];

		put_blocks(held, parcel->blocks, parcel->count);
	}
	__atomic_fetch_and(&held->arena->parcels_in_use, ~parcels, __ATOMIC_RELEASE);
}

static void free_emptied_runs(struct held_bin *held)
{
	while (held->emptied.first) {
		struct run *runs[RUNS_BATCH_MAX];
		size_t count = 0;

		while (held->emptied.first && count < ARRAY_SIZE(runs)) {
			runs[count++] = container_of(held->emptied.first, struct run, link);
			list_del(&held->emptied, held->emptied.first);
		}
		runs_free(runs, count);
	}
}

/*
 * The barrier in unlock() pairs with the one in post_parcel(): either we see the parcel, or its
 * sender finds the lock free.
 */
void bin_unlock(struct held_bin *held)
{
	struct bin *bin = held->bin;

	unlock(&bin->lock, RANK_BIN);
	while (unlikely(__atomic_load_n(&bin->parcels, __ATOMIC_SEQ_CST)) && bin_trylock(bin)) {
		open_parcels(held);
		unlock(&bin->lock, RANK_BIN);
	}
	free_emptied_runs(held);
}

static void post_parcel(struct held_bin *held, unsigned int index)
{
	__atomic_fetch_or(&held->bin->parcels, 1UL << index, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&held->bin->lock.word, __ATOMIC_SEQ_CST) && bin_trylock(held->bin))
		bin_unlock(held);
}

static bool leave_parcel(struct held_bin *held, void **blocks, size_t count)
{
	struct arena *arena = held->arena;
	u64 in_use = READ_ONCE(arena->parcels_in_use);
	unsigned int index;

	do {
		if (!~in_use)
			return false;
		index = __builtin_ctzl(~in_use);
	} while (!__atomic_compare_exchange_n(&arena->parcels_in_use, &in_use,
					      in_use | 1UL << index, false, __ATOMIC_ACQUIRE,
					      __ATOMIC_RELAXED));
	arena->parcels[index].count = count;
	memcpy(arena->parcels[index].blocks, blocks, count * sizeof(*blocks));
	post_parcel(held, index);
	return true;
}

/* While the lock is stalled, what some free serves others. Returns how many blocks it took. */
static size_t take_from_parcel(struct held_bin *held, void **blocks, size_t count)
{
	u64 waiting = READ_ONCE(held->bin->parcels);
	struct parcel *parcel;
	unsigned int index;

	do {
		if (!waiting)
			return 0;
		index = __builtin_ctzl(waiting);
	} while (!__atomic_compare_exchange_n(&held->bin->parcels, &waiting,
					      waiting & (waiting - 1), false, __ATOMIC_ACQUIRE,
					      __ATOMIC_RELAXED));
	parcel = &held->arena->parcels[index];
	count = min_size(count, parcel->count);
	parcel->count -= count;
	memcpy(blocks, parcel->blocks + parcel->count, count * sizeof(*blocks));
	if (parcel->count)
		post_parcel(held, index);
	else
		__atomic_fetch_and(&held->arena->parcels_in_use, ~(1UL << index), __ATOMIC_RELEASE);
	return count;
}

static void free_to_arena(struct arena *arena, unsigned int class, void **blocks, size_t count)
{
	struct held_bin held = bin_to_hold(arena, class);
	enum lock_outcome outcome = bin_lock(held.bin, false);

	if (unlikely(outcome == LOCK_BUSY)) {
		if (leave_parcel(&held, blocks, count))
			return;
		outcome = bin_lock(held.bin, true);
	}
	put_blocks(&held, blocks, count);
	bin_unlock(&held);
	placement_note(arena, outcome);
}

/* Moves the blocks of @arena to the front. Returns how many there are. */
static size_t gather(const struct arena *arena, void **blocks, size_t count)
{
	size_t gathered = 0;

	for (size_t i = 0; i < count; i++) {
		void *block = blocks[i];

		if (chunk_of(block)->arena == arena) {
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
		struct arena *arena = chunk_of(blocks[0])->arena;
		size_t own = arenas_several() ? gather(arena, blocks, count) : count;

		free_to_arena(arena, class, blocks, own);
		blocks += own;
		count -= own;
	}
}

void bin_free_now(unsigned int class, void *block)
{
	struct held_bin held = bin_to_hold(chunk_of(block)->arena, class);

	bin_lock(held.bin, true);
	put_blocks(&held, &block, 1);
	bin_unlock(&held);
}

void bin_check_live(struct run *run, const void *block)
{
	struct held_bin held = bin_to_hold(chunk_of(block)->arena, run->class);
	size_t index = block_index(&size_classes[run->class],
				   (const char *)block - run_address(run), block);
	bool is_free;

	bin_lock(held.bin, true);
	is_free = run_bitmap(run)[index / 64] >> index % 64 & 1;
	bin_unlock(&held);
	if (is_free)
		report_double_free(block);
}

/* Apart from the loop over set bits, so that the compiler can use vectors. */
static void list_word_of_blocks(void **blocks, char *block, size_t size)
{
	for (size_t i = 0; i < 64; i++, block += size)
		blocks[i] = block;
}

static size_t take_from_run(struct bin *bin, struct run *run, void **blocks, size_t count)
{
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
	if (unlikely(run->hollow))
		set_hollow(bin, run, 0);
	bin->drawn_since_look += run->shelf == SHELF_SPARSE;
	move_to_shelf(bin, run, run->free_blocks ? SHELF_DENSE : SHELF_NONE);
	counter_add(bin->blocks_out, count);
	return count;
}

static size_t take_from_shelves(struct bin *bin, void **blocks, size_t count)
{
	size_t taken = 0;

	for (enum shelf shelf = 0; taken < count && shelf < NR_SHELVES;) {
		struct run *run = shelf_first(bin, shelf);

		if (run)
			taken += take_from_run(bin, run, blocks + taken, count - taken);
		else
			shelf++;
	}
	return taken;
}

static void fill_new_run(struct run *run)
{
	size_t blocks = size_classes[run->class].blocks;

	run->free_blocks = blocks;
	run->shelf = SHELF_NONE;
	run->hollow = 0;
	for (size_t bit = 0; bit < blocks; bit += 64)
		run_bitmap(run)[bit / 64] = ~0UL >> (64 - min_size(64, blocks - bit));
	if (unlikely(option(check)))
		memset(run_address(run), POISON_FREE, run_bytes(run));
}

/* Takes only runs that the batch reaches into. */
static size_t take_from_new_runs(struct held_bin *held, void **blocks, size_t count, bool may_sleep)
{
	const struct size_class *shape = &size_classes[held->class];
	struct wish wish = { .pages = shape->pages, .class = held->class };
	struct run *runs[RUNS_BATCH_MAX];
	size_t made = count > shape->blocks ? min_size(count / shape->blocks, ARRAY_SIZE(runs)) : 1;
	size_t taken = 0;

	made = runs_try_alloc(held->arena, &wish, runs, made, may_sleep);
	if (!made || made == STALLED)
		return made;
	for (size_t i = 0; i < made; i++)
		fill_new_run(runs[i]);
	/* It was free a moment ago. */
	bin_lock(held->bin, true);
	counter_add(held->bin->runs, made);
	for (size_t i = 0; i < made; i++) {
		runs[i]->epoch = held->bin->epoch;
		taken += take_from_run(held->bin, runs[i], blocks + taken, count - taken);
	}
	bin_unlock(held);
	return taken;
}

static size_t try_alloc(struct arena *arena, unsigned int class, void **blocks, size_t count,
			bool may_sleep)
{
	struct held_bin held = bin_to_hold(arena, class);
	enum lock_outcome outcome = bin_lock(held.bin, may_sleep);
	size_t taken;

	if (unlikely(outcome == LOCK_BUSY))
		return take_from_parcel(&held, blocks, count) ?: STALLED;
	taken = take_from_shelves(held.bin, blocks, count);
	bin_unlock(&held);
	placement_note(arena, outcome);
	return taken ?: take_from_new_runs(&held, blocks, count, may_sleep);
}

size_t bin_alloc(struct arena *arena, unsigned int class, void **blocks, size_t count)
{
	struct detour detour = detour_from(arena);
	size_t taken;

	while ((taken = try_alloc(detour.arena, class, blocks, count, detour.may_sleep)) == STALLED)
		detour_next(&detour);
	return taken;
}
