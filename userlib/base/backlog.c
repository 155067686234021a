// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/backlog.h"

void backlog_drain(const struct backlog *backlog)
{
	enum lock_outcome outcome;

	while (backlog_waits(backlog->waiting) &&
	       (outcome = trylock(backlog->lock, backlog->rank))) {
		u64 batches = __atomic_exchange_n(backlog->waiting, 0, __ATOMIC_ACQUIRE);

		if (outcome == LOCK_ORPHANED)
			backlog->repair(backlog->owner);
		for (u64 left = batches; left; left &= left - 1) {
			struct batch *batch = &backlog->pool->batches[__builtin_ctzl(left)];

			backlog->consume(backlog->owner, batch->items, batch->count);
		}
		__atomic_fetch_and(&backlog->pool->in_use, ~batches, __ATOMIC_RELEASE);
		unlock(backlog->lock, backlog->rank);
	}
}

/* Flips the lowest bit of *@word that differs from those of @none. Returns it, or 0. */
static u64 claim_bit(u64 *word, u64 none)
{
	u64 old = READ_ONCE(*word), bit;

	do
		bit = (old ^ none) & -(old ^ none);
	while (bit && !__atomic_compare_exchange_n(word, &old, old ^ bit, false, __ATOMIC_ACQUIRE,
						   __ATOMIC_RELAXED));
	return bit;
}

static void post(const struct backlog *backlog, u64 bit)
{
	__atomic_fetch_or(backlog->waiting, bit, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&backlog->lock->word, __ATOMIC_SEQ_CST))
		backlog_drain(backlog);
}

bool backlog_add(const struct backlog *backlog, void **items, size_t count)
{
	u64 bit = claim_bit(&backlog->pool->in_use, ~0UL);
	struct batch *batch;

	if (!bit)
		return false;
	batch = &backlog->pool->batches[ilog2(bit)];
	batch->count = count;
	memcpy(batch->items, items, count * sizeof(*items));
	post(backlog, bit);
	return true;
}

size_t backlog_take(const struct backlog *backlog, void **items, size_t count)
{
	u64 bit = claim_bit(backlog->waiting, 0);
	struct batch *batch;

	if (!bit)
		return 0;
	batch = &backlog->pool->batches[ilog2(bit)];
	count = min_size(count, batch->count);
	batch->count -= count;
	memcpy(items, batch->items + batch->count, count * sizeof(*items));
	if (batch->count)
		post(backlog, bit);
	else
		__atomic_fetch_and(&backlog->pool->in_use, ~bit, __ATOMIC_RELEASE);
	return count;
}
