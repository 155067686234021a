// SPDX-License-Identifier: MIT
/*
 * A hash table of blocks, apart from the heap so that no overflow reaches it.
 * Nothing is ever unlinked, so readers need no lock. A freed block's entry stays until another
 * block of its bucket needs it.
 */
#include "base/lock.h"
#include "base/meta.h"
#include "debug/ledger.h"
#include "debug/red_zone.h"
#include "debug/report_bug.h"
#include "profile/samples.h"

#define BLOCK_BUCKETS (1UL << 20)

struct event {
	const struct profile_stack *stack; /* NULL once the table of stacks is full */
	u32 thread; /* 0 if it has not happened */
};

struct entry {
	struct entry *next;
	const char *block;
	size_t size;
	struct event allocated, freed;
	u64 freed_order; /* 0 while live */
};

static struct entry **buckets;

/* Held for every change to the table. Each takes effect by its last store, so a fork needs no repair. */
static struct lock ledger_lock;
static u64 frees;

static struct event keep(const struct trace *trace)
{
	return (struct event){ samples_intern_stack(trace->frames, trace->depth), trace->thread };
}

/* Neighbours get buckets side by side, so that a small heap touches few pages of the table. */
static struct entry **bucket_of(const void *block)
{
	uintptr_t address = (uintptr_t)block;

	return &buckets[(address / RED_ZONE_BYTES + address / CHUNK_BYTES) % BLOCK_BUCKETS];
}

static struct entry *find(const void *block)
{
	struct entry *entry = buckets ? load_acquire(*bucket_of(block)) : NULL;

	while (entry && READ_ONCE(entry->block) != block)
		entry = entry->next;
	return entry;
}

static struct entry *find_live(const void *block)
{
	struct entry *entry = find(block);

	if (!entry || load_acquire(entry->freed_order))
		return NULL;
	/* An explicit heap's block may find a freed entry, just as another block takes that. */
	return READ_ONCE(entry->block) == block ? entry : NULL;
}

static struct entry *find_vacant(const void *block)
{
	struct entry **bucket = bucket_of(block), *entry = *bucket;

	while (entry && !entry->freed_order)
		entry = entry->next;
	if (!entry && (entry = bump_alloc(sizeof(*entry)))) {
		entry->next = *bucket;
		store_release(*bucket, entry);
	}
	return entry;
}

void ledger_open(char *block, size_t size, size_t usable)
{
	struct entry *entry;
	struct trace trace;

	if (!buckets)
		return;
	red_zone_fill(block + size, block + usable);
	trace_take(&trace);
	lock(&ledger_lock, RANK_GUARD);
	entry = find(block) ?: find_vacant(block);
	if (entry) {
		WRITE_ONCE(entry->block, block);
		entry->size = size;
		entry->allocated = keep(&trace);
		entry->freed.thread = 0;
		store_release(entry->freed_order, 0);
	}
	unlock(&ledger_lock, RANK_GUARD);
}

size_t ledger_size(const void *block, size_t usable)
{
	const struct entry *entry = find_live(block);

	return entry ? entry->size : usable;
}

static struct trace recall(struct event event)
{
	struct trace trace = { .thread = event.thread,
			       .depth = event.stack ? event.stack->depth : 0 };

	for (size_t i = 0; i < trace.depth; i++)
		trace.frames[i] = event.stack->frames[i];
	return trace;
}

static __cold __noreturn void abort_with(enum bug_kind kind, const void *address,
					 const struct entry *entry)
{
	struct trace allocated = recall(entry->allocated), freed = recall(entry->freed);

	report_bug_and_abort(
		&(struct bug){ kind, address, entry->block, entry->size, &allocated, &freed });
}

void ledger_close(const char *block, size_t usable)
{
	struct entry *entry = find_live(block);
	const char *written;
	struct trace trace;

	if (!entry)
		return;
	written = red_zone_find_write(block + entry->size, block + usable);
	if (written)
		abort_with(BUG_OVERFLOW, written, entry);
	trace_take(&trace);
	lock(&ledger_lock, RANK_GUARD);
	entry->freed = keep(&trace);
	store_release(entry->freed_order, ++frees);
	unlock(&ledger_lock, RANK_GUARD);
}

void ledger_reopen(char *block, size_t usable)
{
	struct entry *entry;

	lock(&ledger_lock, RANK_GUARD);
	entry = find(block);
	if (entry) {
		red_zone_fill(block + entry->size, block + usable);
		entry->freed.thread = 0;
		store_release(entry->freed_order, 0);
	}
	unlock(&ledger_lock, RANK_GUARD);
}

/* The live block that holds @address, or else the one that did most recently; or NULL. */
static const struct entry *find_around(const char *address)
{
	const struct entry *latest = NULL;

	for (size_t i = 0; buckets && i < BLOCK_BUCKETS; i++) {
		for (struct entry *entry = load_acquire(buckets[i]); entry; entry = entry->next) {
			if ((uintptr_t)address - (uintptr_t)entry->block >=
			    entry->size + RED_ZONE_BYTES)
				continue;
			if (!entry->freed_order)
				return entry;
			if (!latest || entry->freed_order > latest->freed_order)
				latest = entry;
		}
	}
	return latest;
}

static void explain_misuse(enum misuse misuse, const void *address)
{
	const struct entry *entry = find_around(address);

	if (!entry)
		return;
	if (misuse == MISUSE_WRITE_AFTER_FREE)
		abort_with(BUG_USE_AFTER_FREE, address, entry);
	abort_with(entry->block == address && entry->freed_order ? BUG_DOUBLE_FREE :
								   BUG_INVALID_FREE,
		   address, entry);
}

void ledger_init(void)
{
	buckets = meta_alloc(BLOCK_BUCKETS * sizeof(void *));
	poison_set_explainer(explain_misuse);
}
