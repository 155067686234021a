// SPDX-License-Identifier: MIT
/*
 * A thread holds a robust mutex for life. Its futex word then holds the thread's tid, and the
 * kernel clears that however the thread ends, so no destructor is needed.
 */
#include <errno.h>
#include <linux/futex.h>

#include "base/os.h"
#include "threads/plain.h"

#define BLOCK_BYTES (PLAIN_BLOCK_RECORDS * sizeof(struct plain_record))

static bool map_block_once(struct plain_record **block)
{
	struct plain_record *fresh;

	if (load_acquire(*block))
		return true;
	fresh = os_map(BLOCK_BYTES);
	if (fresh && !replace_if(*block, NULL, fresh))
		os_unmap(fresh, BLOCK_BYTES);
	return load_acquire(*block);
}

static struct plain_record *record_at(struct plain_table *table, u32 slot)
{
	struct plain_record *block = load_acquire(table->blocks[slot / PLAIN_BLOCK_RECORDS]);

	return block ? block + slot % PLAIN_BLOCK_RECORDS : NULL;
}

static pid_t holder(struct plain_record *record)
{
	return load_acquire(libc_mutex_word(record->alive)) & FUTEX_TID_MASK;
}

static bool claim(struct plain_record *record)
{
	u64 sequence = load_acquire(record->sequence);
	pthread_mutexattr_t robust;

	if (sequence % 2 || holder(record) ||
	    !try_cmpxchg(record->sequence, &sequence, sequence + 1))
		return false;
	/* Pairs with plain_read(): whoever sees the new tid sees that the sequence has changed. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&record->alive, &robust);
	pthread_mutex_lock(&record->alive);
	store_release(record->sequence, sequence + 2);
	return true;
}

long plain_attach(struct plain_table *table)
{
	for (u32 slot = 0; slot < PCMALLOC_MAX_SLOTS; slot++) {
		if (!map_block_once(&table->blocks[slot / PLAIN_BLOCK_RECORDS]))
			return -ENOMEM;
		if (claim(record_at(table, slot)))
			return slot;
	}
	return -ENOSPC;
}

bool plain_ever_used(struct plain_table *table, u32 slot)
{
	struct plain_record *record = slot < PCMALLOC_MAX_SLOTS ? record_at(table, slot) : NULL;

	return record && READ_ONCE(record->sequence);
}

bool plain_read(struct plain_table *table, u32 slot, struct pcmalloc_slot_info *info)
{
	struct plain_record *record = record_at(table, slot);
	u64 sequence = load_acquire(record->sequence);

	info->generation = sequence / 2;
	info->tid = holder(record);
	return sequence % 2 == 0 && info->tid && READ_ONCE(record->sequence) == sequence;
}
