// SPDX-License-Identifier: GPL-2.0
#include "pcmalloc.h"
#include "shadow.h"

#define STRIPE 4096
#define SAMPLE 64
#define TURN 200

/* Takes a number below @limit out of @bits. */
static size_t take(u64 *bits, size_t limit)
{
	size_t number = *bits % limit;

	*bits /= limit;
	return number;
}

/* Mostly small; the larger kinds are spread evenly over the powers of two, up to 64 MiB. */
static size_t take_size(u64 *bits)
{
	size_t kind = take(bits, 128);
	size_t scale = kind == 0 ? MiB << take(bits, 6) :
		       kind < 8	 ? 16 * KiB << take(bits, 6) :
		       kind < 40 ? 256UL << take(bits, 6) :
				   0;

	if (!scale)
		return take(bits, 257);
	if (take(bits, 4) == 0)
		return scale + take(bits, 5) * (scale / 4) + take(bits, 3) - 1;
	return scale + take(bits, scale);
}

/* The first 16 KiB of a block are written whole, and the rest in samples, to spare page faults. */
static size_t next_stripe(size_t offset)
{
	return offset + (offset < 128 * KiB ? STRIPE : round_down(offset / 8, STRIPE));
}

static size_t stripe_length(size_t offset, size_t size)
{
	return min_size(size - offset, offset < 16 * KiB ? STRIPE : SAMPLE);
}

static bool stripes_hold(const u8 *start, size_t size, u8 fill)
{
	for (size_t at = 0; at < size; at = next_stripe(at))
		if (!filled_with(start + at, fill, stripe_length(at, size)))
			return false;
	return true;
}

static void verify(const struct shadow_block *block)
{
	check(stripes_hold(block->start, block->usable, block->fill) &&
		      block->start[block->usable - 1] == block->fill,
	      "the live block %p of %zu bytes was overwritten", block->start, block->asked);
	check_eq(pcmalloc_usable_size(block->start), block->usable);
}

static bool ran_out(const struct shadow *shadow, const void *start, size_t size)
{
	check(start || (shadow->may_run_out && errno == ENOMEM), "%zu bytes were refused: %m",
	      size);
	return !start;
}

static void adopt(struct shadow *shadow, struct shadow_block *block, u8 *start, size_t size,
		  size_t alignment)
{
	size_t usable = pcmalloc_usable_size(start);

	check((uintptr_t)start % (alignment	    ?:
					  size < 16 ? 8 :
						      16) ==
		      0,
	      "%p, of %zu bytes with alignment %zu, is misaligned", start, size, alignment);
	check(usable && usable >= size, "%zu bytes were asked for and %zu given", size, usable);
	shadow->last_fill = shadow->last_fill % 255 + 1;
	*block = (struct shadow_block){ start, size, usable, alignment, shadow->last_fill };
	for (size_t at = 0; at < usable; at = next_stripe(at))
		memset(start + at, block->fill, stripe_length(at, usable));
	start[usable - 1] = block->fill;
}

static void check_apart(const struct shadow *shadow, const struct shadow_block *block)
{
	for (const struct shadow_block *other = shadow->slots; other < shadow->slots + SHADOW_SLOTS;
	     other++)
		check(other == block ||
			      (uintptr_t)other->start + other->usable <= (uintptr_t)block->start ||
			      (uintptr_t)block->start + block->usable <= (uintptr_t)other->start,
		      "%p overlaps the live block %p", block->start, other->start);
}

static void release(struct shadow_block *block, bool sized)
{
	if (!block->start)
		return;
	verify(block);
	if (!sized)
		pcmalloc_free(block->start);
	else if (block->alignment)
		pcmalloc_free_aligned_sized(block->start, block->alignment, block->asked);
	else
		pcmalloc_free_sized(block->start, block->asked);
	*block = (struct shadow_block){};
}

static void allocate(struct shadow *shadow, struct shadow_block *block, u64 bits)
{
	size_t call = take(&bits, 8), alignment = 0, size;
	u8 *start;

	if (call == 0)
		alignment = take(&bits, 16) ? 8UL << take(&bits, 11) : 1UL << take(&bits, 27);
	size = take_size(&bits);
	if (alignment)
		start = pcmalloc_aligned_alloc(alignment, size);
	else
		start = call < 3 ? pcmalloc_calloc(1, size) : pcmalloc_malloc(size);
	if (ran_out(shadow, start, size))
		return;
	if (!alignment && call < 3)
		check(stripes_hold(start, size, 0), "calloc(1, %zu) is not zero", size);
	adopt(shadow, block, start, size, alignment);
}

static void resize(struct shadow *shadow, struct shadow_block *block, u64 bits)
{
	/* Half stay near the old size, where growing and shrinking in place happen. */
	size_t size =
		1 + (take(&bits, 2) ? take_size(&bits) :
				      min_size(block->asked * (4 + take(&bits, 12)) / 8, 96 * MiB));
	u8 *start;

	verify(block);
	start = pcmalloc_realloc(block->start, size);
	if (ran_out(shadow, start, size)) {
		verify(block);
		return;
	}
	check(stripes_hold(start, min_size(size, block->usable), block->fill),
	      "realloc from %zu to %zu bytes lost data", block->asked, size);
	adopt(shadow, block, start, size, 0);
}

/* Frees blocks of the last burst at a stride, and fills some of the gaps with a new size. */
static void burst(struct shadow *shadow, u64 bits)
{
	size_t stride = 1 + take(&bits, 3), size = take_size(&bits);
	size_t count = take(&bits, 1 + min_size(SHADOW_BURST, 4 * MiB / (size + 1)));

	for (size_t i = 0; i < SHADOW_BURST; i += stride)
		release(&shadow->burst[i], false);
	for (size_t i = 0; i < count; i += stride) {
		u8 *start = pcmalloc_malloc(size);

		if (!ran_out(shadow, start, size))
			adopt(shadow, &shadow->burst[i], start, size, 0);
	}
}

void shadow_apply(struct shadow *shadow, u64 operation)
{
	struct shadow_block *block = &shadow->slots[take(&operation, SHADOW_SLOTS)];
	size_t choice = take(&operation, 1024);

	errno = 0;
	if (choice == 0)
		pcmalloc_trim();
	else if (choice < 6)
		burst(shadow, operation);
	else if (!block->start)
		allocate(shadow, block, operation);
	else if (choice < 350)
		resize(shadow, block, operation);
	else
		release(block, choice % 4 == 0);
	if (block->start)
		check_apart(shadow, block);
}

void shadow_run(struct shadow *shadow, u64 seed, long operations)
{
	while (operations--)
		shadow_apply(shadow, next_random(&seed));
}

void shadow_clear(struct shadow *shadow)
{
	for (int i = 0; i < SHADOW_SLOTS; i++)
		release(&shadow->slots[i], false);
	for (int i = 0; i < SHADOW_BURST; i++)
		release(&shadow->burst[i], false);
}

struct exchange {
	struct shadow *shadows, *spare;
	long turns;
	int joined;
};

static void *take_turns(void *arg)
{
	struct exchange *exchange = arg;
	struct shadow *shadow =
		&exchange->shadows[__atomic_add_fetch(&exchange->joined, 1, __ATOMIC_RELAXED)];

	for (long turn = 0; turn < exchange->turns; turn++) {
		shadow_run(shadow, new_seed(), TURN);
		shadow = __atomic_exchange_n(&exchange->spare, shadow, __ATOMIC_ACQ_REL);
	}
	return NULL;
}

void shadow_run_shared(int threads, long operations_each)
{
	struct shadow *shadows = calloc(threads + 1, sizeof(*shadows));
	struct exchange exchange = { shadows, shadows, operations_each / TURN, 0 };
	pthread_t ids[threads];

	check(shadows, "calloc: %m");
	for (int i = 0; i < threads; i++)
		ids[i] = spawn(take_turns, &exchange);
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	for (int i = 0; i <= threads; i++)
		shadow_clear(&shadows[i]);
	free(shadows);
}
