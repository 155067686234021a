// SPDX-License-Identifier: MIT
/*
 * A key is an index and that index's sequence number, which every create and delete advances. So
 * deleting a key need not visit any thread: the values that they keep under it match no later key.
 */
#include <errno.h>
#include <pcmalloc.h>

#include "base/compiler.h"

#define LAST_SEQUENCE (UINT32_MAX / PCMALLOC_SLOT_KEYS)

__tls struct pcmalloc_slot_values pcmalloc_slot_values;

/* Odd while the index is in use. One that is past LAST_SEQUENCE is retired. */
static u32 sequences[PCMALLOC_SLOT_KEYS];

int pcmalloc_slot_key_create(pcmalloc_slot_key_t *key)
{
	for (u32 index = 0; index < PCMALLOC_SLOT_KEYS; index++) {
		u32 sequence;

		while ((sequence = READ_ONCE(sequences[index])) % 2 == 0 &&
		       sequence < LAST_SEQUENCE) {
			if (replace_if(sequences[index], sequence, sequence + 1)) {
				*key = (sequence + 1) * PCMALLOC_SLOT_KEYS + index;
				return 0;
			}
		}
	}
	return EAGAIN;
}

int pcmalloc_slot_key_delete(pcmalloc_slot_key_t key)
{
	u32 sequence = key / PCMALLOC_SLOT_KEYS, index = key % PCMALLOC_SLOT_KEYS;

	return sequence % 2 && replace_if(sequences[index], sequence, sequence + 1) ? 0 : EINVAL;
}
