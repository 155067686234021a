// SPDX-License-Identifier: MIT
/*
 * Keys. A key is an index plus how often that index has changed hands, so deleting one need not
 * visit any thread: the values they keep under it match no later key.
 */
#include <errno.h>
#include <pcmalloc.h>

#include "base/compiler.h"

#define LAST_TURN (UINT32_MAX / PCMALLOC_SLOT_KEYS)

__tls struct pcmalloc_slot_values pcmalloc_slot_values;

/* Odd while the index is in use. One that is past LAST_TURN is retired. */
static u32 turns[PCMALLOC_SLOT_KEYS];

static bool advance(u32 index, u32 turn)
{
	return __atomic_compare_exchange_n(&turns[index], &turn, turn + 1, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

int pcmalloc_slot_key_create(pcmalloc_slot_key_t *key)
{
	for (u32 index = 0; index < PCMALLOC_SLOT_KEYS; index++) {
		u32 turn;

		while ((turn = READ_ONCE(turns[index])) % 2 == 0 && turn < LAST_TURN) {
			if (advance(index, turn)) {
				*key = (turn + 1) * PCMALLOC_SLOT_KEYS + index;
				return 0;
			}
		}
	}
	return EAGAIN;
}

int pcmalloc_slot_key_delete(pcmalloc_slot_key_t key)
{
	u32 turn = key / PCMALLOC_SLOT_KEYS;

	return turn % 2 && advance(key % PCMALLOC_SLOT_KEYS, turn) ? 0 : EINVAL;
}
