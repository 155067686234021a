/* SPDX-License-Identifier: MIT */
/* The statistics of one moment, and the names under which they are printed and looked up. */
#ifndef STATS_SNAPSHOT_H
#define STATS_SNAPSHOT_H

#include <pcmalloc.h>

#include "threads/slots.h"

enum detail {
	DETAIL_CLASSES,
	DETAIL_ARENAS,
	DETAIL_CPUS,
	DETAIL_COUNT
};

/* The first column of a row says what it is about. */
enum {
	CLASS_COLUMN_SIZE,
	CLASS_COLUMN_ALLOCATED,
	CLASS_COLUMN_CACHED,
	CLASS_COLUMN_FRAGMENTED
};
enum {
	ARENA_COLUMN_INDEX,
	ARENA_COLUMN_ACTIVE,
	ARENA_COLUMN_DIRTY,
	ARENA_COLUMN_LAZY,
	ARENA_COLUMN_HUGE
};
enum {
	CPU_COLUMN_INDEX,
	CPU_COLUMN_CACHED,
	CPU_COLUMN_CAPACITY,
	CPU_COLUMN_REFILLS,
	CPU_COLUMN_FLUSHES
};

#define DETAIL_COLUMNS 5
#define DETAIL_ROWS_MAX 8192

struct details {
	size_t count[DETAIL_COUNT];
	u64 rows[DETAIL_COUNT][DETAIL_ROWS_MAX][DETAIL_COLUMNS];
	size_t explicit_heap_count;
	struct explicit_heap {
		u64 arena, allocated;
	} explicit_heaps[DETAIL_ROWS_MAX];
};

struct snapshot {
	struct pcmalloc_stats totals;
	struct details *details; /* zeroed by the caller; NULL if not wanted */
	u64 huge_bytes, huge_blocks;
	u64 cached_blocks;
	u64 free_runs; /* that have dirty or lazy pages */
	u64 unmeasured; /* metadata that the kernel is not asked about, and that counts as resident */
	bool has_extents; /* a chunk or a huge block is mapped */
	/* What another release's library does not describe. Such figures are left out. */
	u64 unknown; /* FIGURE_BIT()s */
	unsigned int unknown_details; /* PCMALLOC_STATS_CLASSES and the like */
};

#define FIGURE_BIT_AT(offset) (1UL << (offset) / sizeof(u64))
#define FIGURE_BIT(field) FIGURE_BIT_AT(offsetof(struct pcmalloc_stats, field))
_Static_assert(sizeof(struct pcmalloc_stats) <= 64 * sizeof(u64), "a bit for each figure");

#define snapshot_knows(snapshot, field) (!((snapshot)->unknown & FIGURE_BIT(field)))

/* Whether the heap has no memory at all, as when another malloc comes before ours. */
static inline bool snapshot_heap_is_unused(const struct snapshot *snapshot)
{
	return snapshot_knows(snapshot, mapped) && !snapshot->has_extents;
}

static inline void snapshot_set_threads(struct snapshot *snapshot,
					const struct thread_totals *threads)
{
	snapshot->totals.attached = threads->threads;
	snapshot->totals.switches = threads->switches;
	snapshot->totals.migrations = threads->migrations;
}

enum figure_type {
	FIGURE_BYTES,
	FIGURE_GAUGE,
	FIGURE_COUNTER,
	FIGURE_MODE,
	FIGURE_SOURCE,
	FIGURE_HELPER,
};

struct figure {
	char name[28]; /* "group.member" or "name"; a group's members are adjacent */
	char help[60];
	u16 offset; /* in struct pcmalloc_stats */
	u8 type;
	bool from_kernel; /* takes a look at every page */
};

extern __hidden const struct figure figures[];
extern __hidden const size_t figure_count;

static inline u64 figure_value(const struct pcmalloc_stats *totals, const struct figure *figure)
{
	return *(const u64 *)((const char *)totals + figure->offset);
}

static inline bool figure_known(const struct snapshot *snapshot, const struct figure *figure)
{
	return !(snapshot->unknown & FIGURE_BIT_AT(figure->offset));
}

/* Members are only ever added while this stays. */
#define JSON_FORMAT_VERSION 1

typedef void text_writer(void *context, const char *text);

/* @flags are PCMALLOC_STATS_*. None of these allocates. */
void snapshot_print(const struct snapshot *snapshot, unsigned int flags, text_writer *write,
		    void *context);
/* The members of its JSON object, without the braces. */
void snapshot_print_members(const struct snapshot *snapshot, unsigned int flags, text_writer *write,
			    void *context);

#endif
