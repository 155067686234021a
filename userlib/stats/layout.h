/* SPDX-License-Identifier: MIT */
/*
 * The library's description of itself: where each variable and field that the pcmalloc command
 * reads is, how wide it is, and the constants that give it meaning. The command matches entries by
 * name, so structures may change freely, and it does without what a library does not describe.
 *
 * The names are therefore a format. Add entries, or drop them, but never change what one means:
 * a field that changes its unit takes a new name. So some keep the words of release 1.1.0: a
 * PARCEL is a batch in a backlog, HOLLOW pages are discarded ones, and the LEASE is the heartbeat.
 */
#ifndef STATS_LAYOUT_H
#define STATS_LAYOUT_H

#include "base/compiler.h"

/*
 * For the fields that only an earlier release has. As a FIELD, one reads as zero to the command of
 * any release. As an ARRAY it has no element, and so is not described.
 */
struct layout_absent {
	char none[0];
};

/* VARIABLE(name, lvalue) and VECTOR(name, array). The anchor is last, and so relocated last. */
#define LAYOUT_VARIABLES(VARIABLE, VECTOR)                       \
	VARIABLE(VARIABLE_CACHE_MODE, cache_mode)                \
	VARIABLE(VARIABLE_CACHE_LIST, cache_list)                \
	VARIABLE(VARIABLE_CACHE_RESTARTS, cache_restarts)        \
	VECTOR(VARIABLE_SIZE_CLASSES, size_classes)              \
	VARIABLE(VARIABLE_ARENA_TABLE, arena_table)              \
	VARIABLE(VARIABLE_DIRECTORY, directory)                  \
	VARIABLE(VARIABLE_META_BYTES, meta_bytes)                \
	VARIABLE(VARIABLE_DIRECTORY_LOCK, directory_lock_counts) \
	VARIABLE(VARIABLE_OTHER_LOCK, other_lock_counts)         \
	VARIABLE(VARIABLE_LIMIT, shown.limit)                    \
	VARIABLE(VARIABLE_CGROUP_STATE, shown.cgroup_state)      \
	VARIABLE(VARIABLE_CGROUP_READ, shown.cgroup_read)        \
	VARIABLE(VARIABLE_CGROUP_USED, shown.cgroup_used)        \
	VARIABLE(VARIABLE_HELPER, shown.helper)                  \
	VARIABLE(VARIABLE_THREADS, shown.threads.threads)        \
	VARIABLE(VARIABLE_SWITCHES, shown.threads.switches)      \
	VARIABLE(VARIABLE_MIGRATIONS, shown.threads.migrations)  \
	VARIABLE(VARIABLE_GATES_ADDRESS, shown.gates)            \
	VARIABLE(VARIABLE_MAILBOX_ADDRESS, shown.mailbox)        \
	VARIABLE(VARIABLE_OPTIONS, options)                      \
	VARIABLE(VARIABLE_OPTION_TABLE, option_table[0])         \
	VARIABLE(VARIABLE_OPTION_COUNT, option_count)            \
	VARIABLE(VARIABLE_PROFILE, profile_table)                \
	VARIABLE(VARIABLE_SAMPLING, sampler_running)             \
	VARIABLE(VARIABLE_GUARD_POOL, guard_pool.start)          \
	VARIABLE(VARIABLE_GUARD_TABLE, guard_pool.table)         \
	VECTOR(VARIABLE_GUARD_COUNTS, guard_counts)              \
	VECTOR(VARIABLE_ROUNDING, rounding_by_class)             \
	VARIABLE(VARIABLE_ANCHOR, anchor.header)

/*
 * FIELD(name, type, member) and ARRAY(name, type, member) follow the STRUCT(name) with which they
 * are fetched. VALUE(name, constant) ends such a group.
 */
#define LAYOUT_TYPES(STRUCT, FIELD, ARRAY, VALUE)                                          \
	VALUE(VALUE_PAGE_BYTES, PAGE_BYTES)                                                \
	VALUE(VALUE_CHUNK_BYTES, CHUNK_BYTES)                                              \
	VALUE(VALUE_SMALL_MAX, SMALL_MAX)                                                  \
	VALUE(VALUE_MODE_RSEQ_CID, CACHE_RSEQ_CID)                                         \
	VALUE(VALUE_MODE_RSEQ_CPU, CACHE_RSEQ_CPU)                                         \
	STRUCT(STRUCT_LOCK)                                                                \
	FIELD(FIELD_LOCK_TAKEN, struct lock_counts, taken)                                 \
	FIELD(FIELD_LOCK_COLLIDED, struct lock_counts, collided)                           \
	FIELD(FIELD_LOCK_SLEPT, struct lock_counts, slept)                                 \
	STRUCT(STRUCT_CLASS)                                                               \
	FIELD(FIELD_CLASS_BYTES, struct size_class, size)                                  \
	FIELD(FIELD_CLASS_RUN_PAGES, struct size_class, pages)                             \
	FIELD(FIELD_CLASS_RUN_BLOCKS, struct size_class, blocks)                           \
	STRUCT(STRUCT_ROUNDING)                                                            \
	FIELD(FIELD_ROUNDING_SAMPLES, struct rounding, samples)                            \
	FIELD(FIELD_ROUNDING_UNUSED_BYTES, struct rounding, unused_bytes)                  \
	STRUCT(STRUCT_ARENA_TABLE)                                                         \
	FIELD(FIELD_ARENA_TABLE_COUNT, struct arena_table, count)                          \
	VALUE(VALUE_ARENA_TABLE_START, offsetof(struct arena_table, arenas))               \
	STRUCT(STRUCT_ARENA)                                                               \
	FIELD(FIELD_ARENA_SOURCE, struct arena, pages.source)                              \
	FIELD(FIELD_ARENA_ACTIVE_PAGES, struct arena, pages.counts.active)                 \
	FIELD(FIELD_ARENA_LARGE_BYTES, struct arena, pages.large_bytes)                    \
	ARRAY(FIELD_ARENA_LARGE_PAGES, struct layout_absent, none)                         \
	FIELD(FIELD_ARENA_DIRTY_PAGES, struct arena, pages.counts.kept[STAGE_DIRTY])       \
	FIELD(FIELD_ARENA_LAZY_PAGES, struct arena, pages.counts.kept[STAGE_LAZY])         \
	FIELD(FIELD_ARENA_CREDIT_PAGES, struct arena, credit)                              \
	FIELD(FIELD_ARENA_ADVANCE_PAGES, struct layout_absent, none)                       \
	FIELD(FIELD_ARENA_RESIDENT_RUNS, struct arena, pages.resident_runs)                \
	FIELD(FIELD_ARENA_HUGE_BYTES, struct arena, pages.huge_bytes)                      \
	FIELD(FIELD_ARENA_HUGE_BLOCKS, struct arena, pages.huge_blocks)                    \
	FIELD(FIELD_ARENA_PAGE_LOCK, struct arena, pages.lock.counts)                      \
	ARRAY(FIELD_ARENA_SPARES, struct arena, pages.spares)                              \
	ARRAY(FIELD_ARENA_BINS, struct arena, bins)                                        \
	FIELD(FIELD_ARENA_CACHED, struct arena, serves_cpus)                               \
	VALUE(VALUE_ARENA_BYTES, sizeof(struct arena))                                     \
	STRUCT(STRUCT_ARENA_PARCELS)                                                       \
	FIELD(FIELD_ARENA_PARCELS_IN_USE, struct arena, batches.in_use)                    \
	ARRAY(FIELD_ARENA_PARCELS, struct arena, batches.batches)                          \
	STRUCT(STRUCT_PARCEL)                                                              \
	FIELD(FIELD_PARCEL_COUNT, struct batch, count)                                     \
	ARRAY(FIELD_PARCEL_BLOCKS, struct batch, items)                                    \
	STRUCT(STRUCT_SPARE)                                                               \
	FIELD(FIELD_SPARE_START, struct spare, start)                                      \
	FIELD(FIELD_SPARE_PAGES, struct spare, pages)                                      \
	STRUCT(STRUCT_BIN)                                                                 \
	FIELD(FIELD_BIN_BLOCKS_OUT, struct bin, blocks_out)                                \
	FIELD(FIELD_BIN_RUNS, struct bin, runs)                                            \
	FIELD(FIELD_BIN_HOLLOW_PAGES, struct bin, discarded_pages)                         \
	FIELD(FIELD_BIN_LOCK, struct bin, lock.counts)                                     \
	STRUCT(STRUCT_CACHE)                                                               \
	FIELD(FIELD_CACHE_NEXT, struct cache, next)                                        \
	FIELD(FIELD_CACHE_ID, struct cache, id)                                            \
	FIELD(FIELD_CACHE_CAPACITY, struct cache, capacity)                                \
	FIELD(FIELD_CACHE_REFILLS, struct cache, refills)                                  \
	FIELD(FIELD_CACHE_FLUSHES, struct cache, flushes)                                  \
	FIELD(FIELD_CACHE_LOCK, struct cache, lock.counts)                                 \
	ARRAY(FIELD_CACHE_STACKS, struct cache, stacks)                                    \
	VALUE(VALUE_CACHE_SLOTS_START, sizeof(void *))                                     \
	STRUCT(STRUCT_STACK)                                                               \
	FIELD(FIELD_STACK_TOP, struct stack, top)                                          \
	FIELD(FIELD_STACK_BOTTOM, struct stack, bottom)                                    \
	STRUCT(STRUCT_DIRECTORY)                                                           \
	FIELD(FIELD_DIRECTORY_SLOTS, struct directory, slots)                              \
	VALUE(VALUE_DIRECTORY_START, offsetof(struct directory, extents))                  \
	VALUE(VALUE_EXTENT_BYTES, sizeof(struct extent))                                   \
	STRUCT(STRUCT_EXTENT)                                                              \
	FIELD(FIELD_EXTENT_BASE, struct extent, base)                                      \
	FIELD(FIELD_EXTENT_HUGE_BYTES, struct extent, huge_size)                           \
	FIELD(FIELD_EXTENT_COLOUR, struct extent, colour)                                  \
	FIELD(FIELD_EXTENT_SLACK_BYTES, struct extent, slack)                              \
	FIELD(FIELD_EXTENT_HEAP, struct extent, heap)                                      \
	ARRAY(FIELD_EXTENT_ARENA, struct layout_absent, none)                              \
	STRUCT(STRUCT_CHUNK)                                                               \
	FIELD(FIELD_CHUNK_MAPPED_PAGES, struct chunk, mapped_pages)                        \
	FIELD(FIELD_CHUNK_RUNS_TOUCHED, struct chunk, runs_touched)                        \
	ARRAY(FIELD_CHUNK_MARKS, struct chunk, marks)                                      \
	VALUE(VALUE_CHUNK_RUNS_START, offsetof(struct chunk, runs))                        \
	VALUE(VALUE_RUN_BYTES, sizeof(struct run))                                         \
	VALUE(VALUE_LONG_BITMAP_CLASS, SMALLEST_CLASS)                                     \
	VALUE(VALUE_LONG_BITMAPS_START, offsetof(struct chunk, long_bitmaps))              \
	VALUE(VALUE_LONG_BITMAP_BYTES, sizeof(*LAYOUT_MEMBER(struct chunk, long_bitmaps))) \
	STRUCT(STRUCT_RUN)                                                                 \
	FIELD(FIELD_RUN_PAGE, struct run, page)                                            \
	FIELD(FIELD_RUN_PAGES, struct run, pages)                                          \
	FIELD(FIELD_RUN_KIND, struct run, kind)                                            \
	FIELD(FIELD_RUN_CLASS, struct run, class)                                          \
	FIELD(FIELD_RUN_BLOCK_OFFSET, struct run, colour)                                  \
	FIELD(FIELD_RUN_BLOCK_BYTES, struct run, size)                                     \
	ARRAY(FIELD_RUN_COLOUR, struct layout_absent, none)                                \
	FIELD(FIELD_RUN_FREED, struct run, freed)                                          \
	FIELD(FIELD_RUN_SAMPLED, struct run, sampled)                                      \
	FIELD(FIELD_RUN_MEDIUM_CLASS, struct run, medium_class)                            \
	ARRAY(FIELD_RUN_BITMAP, struct run, bitmap)                                        \
	VALUE(VALUE_RUN_UNUSED, RUN_UNUSED)                                                \
	VALUE(VALUE_RUN_SMALL, RUN_SMALL)                                                  \
	VALUE(VALUE_RUN_LARGE, RUN_LARGE)                                                  \
	STRUCT(STRUCT_MARKS)                                                               \
	FIELD(FIELD_MARKS_LAZY, struct marks, lazy)                                        \
	FIELD(FIELD_MARKS_CLEAN, struct marks, clean)                                      \
	STRUCT(STRUCT_OPTION)                                                              \
	ARRAY(FIELD_OPTION_NAME, struct option_info, name)                                 \
	ARRAY(FIELD_OPTION_WORDS, struct option_info, words)                               \
	FIELD(FIELD_OPTION_INITIAL, struct option_info, initial)                           \
	FIELD(FIELD_OPTION_MIN, struct option_info, min)                                   \
	FIELD(FIELD_OPTION_MAX, struct option_info, max)                                   \
	FIELD(FIELD_OPTION_OFFSET, struct option_info, offset)                             \
	FIELD(FIELD_OPTION_TYPE, struct option_info, type)                                 \
	FIELD(FIELD_OPTION_LIVE, struct option_info, live)                                 \
	VALUE(VALUE_OPTION_WORD, OPTION_WORD)                                              \
	VALUE(VALUE_OPTION_COUNT, OPTION_COUNT)                                            \
	VALUE(VALUE_OPTION_PERCENT, OPTION_PERCENT)                                        \
	VALUE(VALUE_OPTION_SIZE, OPTION_SIZE)                                              \
	VALUE(VALUE_OPTION_TIME, OPTION_TIME)                                              \
	VALUE(VALUE_OPTION_TEXT, OPTION_TEXT)                                              \
	STRUCT(STRUCT_MAILBOX)                                                             \
	ARRAY(FIELD_MAILBOX_VALUES, struct mailbox, value)                                 \
	ARRAY(FIELD_MAILBOX_SET, struct mailbox, set)                                      \
	ARRAY(FIELD_MAILBOX_PREFIX, struct mailbox, prefix)                                \
	FIELD(FIELD_MAILBOX_DUMP_ERROR, struct mailbox, dump_error)                        \
	FIELD(FIELD_MAILBOX_TRIM, struct mailbox, trim)                                    \
	FIELD(FIELD_MAILBOX_DOORBELL, struct mailbox, doorbell)                            \
	VALUE(VALUE_MESSAGE_ASKED, MESSAGE_ASKED)                                          \
	VALUE(VALUE_GATES_DOORBELL_BYTES, GATES_DOORBELL_BYTES)                            \
	STRUCT(STRUCT_PROFILE_TABLE)                                                       \
	FIELD(FIELD_PROFILE_NEWEST, struct profile_table, newest)                          \
	FIELD(FIELD_PROFILE_SESSION, struct profile_table, session)                        \
	FIELD(FIELD_PROFILE_RESTART, struct profile_table, restart)                        \
	FIELD(FIELD_PROFILE_LEASE, struct profile_table, heartbeat)                        \
	FIELD(FIELD_PROFILE_BUCKETS, struct profile_table, buckets)                        \
	STRUCT(STRUCT_BUCKETS)                                                             \
	ARRAY(FIELD_BUCKETS_BLOCKS, struct profile_buckets, samples)                       \
	STRUCT(STRUCT_SAMPLED)                                                             \
	FIELD(FIELD_SAMPLED_NEXT, struct profile_block, same_bucket)                       \
	FIELD(FIELD_SAMPLED_BLOCK, struct profile_block, block)                            \
	FIELD(FIELD_SAMPLED_STACK, struct profile_block, stack)                            \
	VALUE(VALUE_GUARD_POOL_BYTES, GUARD_POOL_BYTES)                                    \
	STRUCT(STRUCT_GUARD_TABLE)                                                         \
	ARRAY(FIELD_GUARD_OWNERS, struct guard_table, owner)                               \
	ARRAY(FIELD_GUARD_RECORDS, struct guard_table, records)                            \
	STRUCT(STRUCT_GUARDED)                                                             \
	FIELD(FIELD_GUARDED_BLOCK, struct guard_record, block)                             \
	FIELD(FIELD_GUARDED_BYTES, struct guard_record, size)                              \
	FIELD(FIELD_GUARDED_STATE, struct guard_record, state)                             \
	FIELD(FIELD_GUARDED_ALLOCATED, struct guard_record, allocated)                     \
	FIELD(FIELD_GUARDED_FREED, struct guard_record, freed)                             \
	VALUE(VALUE_GUARD_UNUSED, GUARD_UNUSED)                                            \
	VALUE(VALUE_GUARD_LIVE, GUARD_LIVE)                                                \
	VALUE(VALUE_GUARD_FREED, GUARD_FREED)                                              \
	STRUCT(STRUCT_GUARD_COUNTS)                                                        \
	FIELD(FIELD_GUARD_COUNTS_TIME_NS, struct guard_counts, time_ns)                    \
	ARRAY(FIELD_GUARD_COUNTS_BLOCKS, struct guard_counts, blocks)                      \
	STRUCT(STRUCT_TRACE)                                                               \
	FIELD(FIELD_TRACE_THREAD, struct trace, thread)                                    \
	FIELD(FIELD_TRACE_DEPTH, struct trace, depth)                                      \
	ARRAY(FIELD_TRACE_FRAMES, struct trace, frames)                                    \
	STRUCT(STRUCT_PROFILE_STACK)                                                       \
	FIELD(FIELD_SAMPLE_OLDER, struct profile_stack, older)                             \
	FIELD(FIELD_SAMPLE_OBJECTS, struct profile_stack, allocated.objects)               \
	FIELD(FIELD_SAMPLE_BYTES, struct profile_stack, allocated.bytes)                   \
	FIELD(FIELD_SAMPLE_LIVE_OBJECTS, struct profile_stack, live.objects)               \
	FIELD(FIELD_SAMPLE_LIVE_BYTES, struct profile_stack, live.bytes)                   \
	FIELD(FIELD_SAMPLE_DEPTH, struct profile_stack, depth)                             \
	VALUE(VALUE_SAMPLE_FRAMES_START, offsetof(struct profile_stack, frames))

#define LAYOUT_ENTRIES(ENTRY) \
	LAYOUT_VARIABLES(ENTRY, ENTRY) LAYOUT_TYPES(ENTRY, ENTRY, ENTRY, ENTRY)
#define LAYOUT_NAME(name, ...) name,

/* These numbers belong to one build. Only the names cross from the library to the command. */
enum layout_name {
	LAYOUT_ENTRIES(LAYOUT_NAME) LAYOUT_COUNT
};

/* The same in every release since 1.1.0. */
struct layout_entry {
	char name[32];
	u64 value; /* an address, an offset or the constant */
	u32 size; /* of one element; 0 for a constant or a group */
	u32 count; /* of elements; 0 in the command if the library has no such entry */
};

#define LAYOUT_FITS(entry, ...)                                                    \
	_Static_assert(sizeof(#entry) <= sizeof(((struct layout_entry *)0)->name), \
		       #entry " is too long");
LAYOUT_ENTRIES(LAYOUT_FITS)

/* Initializers, for a table indexed by enum layout_name. */
#define LAYOUT_MEMBER(type, member) (((type *)0)->member)
#define LAYOUT_ELEMENT_BYTES(type, member) sizeof(__typeof__(*LAYOUT_MEMBER(type, member)))
#define LAYOUT_VARIABLE(name, lvalue) \
	{ #name, (uintptr_t) & (lvalue), sizeof(__typeof__(lvalue)), 1 },
#define LAYOUT_VECTOR(name, array) \
	{ #name, (uintptr_t)(array), sizeof(*(array)), ARRAY_SIZE(array) },
#define LAYOUT_STRUCT(name) { #name, 0, 0, 1 },
#define LAYOUT_VALUE(name, constant) { #name, (constant), 0, 1 },
#define LAYOUT_FIELD(name, type, member) \
	{ #name, offsetof(type, member), sizeof(__typeof__(LAYOUT_MEMBER(type, member))), 1 },
#define LAYOUT_ARRAY(name, type, member)                                     \
	{ #name, offsetof(type, member), LAYOUT_ELEMENT_BYTES(type, member), \
	  sizeof(LAYOUT_MEMBER(type, member)) / LAYOUT_ELEMENT_BYTES(type, member) },

/* Some memory, or a copy of it. What lies outside it reads as zero. */
struct record {
	const void *bytes;
	size_t size;
};

static inline struct record record_slice(struct record record, u64 offset, u64 size)
{
	if (offset > record.size || size > record.size - offset || !size)
		return (struct record){ NULL, 0 };
	return (struct record){ (const char *)record.bytes + offset, size };
}

/* A record that is one unsigned integer or pointer. */
static inline u64 record_number(struct record record)
{
	if ((uintptr_t)record.bytes & (record.size - 1))
		return 0;
	switch (record.size) {
	case sizeof(u8):
		return READ_ONCE(*(const u8 *)record.bytes);
	case sizeof(u16):
		return READ_ONCE(*(const u16 *)record.bytes);
	case sizeof(u32):
		return load_acquire(*(const u32 *)record.bytes);
	case sizeof(u64):
		return load_acquire(*(const u64 *)record.bytes);
	default:
		return 0;
	}
}

static inline struct record record_element(struct record record, const struct layout_entry *field,
					   size_t index)
{
	return record_slice(record, field->value + index * field->size,
			    index < field->count ? field->size : 0);
}

static inline u64 record_get(struct record record, const struct layout_entry *field)
{
	return record_number(record_element(record, field, 0));
}

/* Before release 1.3.0, a coloured block had all its pages but one, and its size was not stored. */
static inline u64 layout_large_bytes(u64 stored, u64 run_bytes, u64 colour, u64 page_bytes)
{
	return stored ?: sub_or_zero(run_bytes, colour ? page_bytes : 0);
}

/* The same for what a huge block's mapping has beyond the block. */
static inline u64 layout_slack_bytes(u64 stored, u64 colour, u64 page_bytes)
{
	return stored ?: colour ? page_bytes : 0;
}

/* Whether @name goes on the group before it. Names are those of this build. */
static inline bool layout_is_field(const struct layout_entry *layout, size_t name)
{
	return name < LAYOUT_COUNT && layout[name].name[0] == 'F';
}

/* How many bytes from the start of a structure hold all the fields of its @group. */
static inline u64 layout_span(const struct layout_entry *layout, enum layout_name group)
{
	u64 span = 0;

	for (size_t name = group + 1; layout_is_field(layout, name); name++)
		span = max_size(span,
				layout[name].value + (u64)layout[name].size * layout[name].count);
	return span;
}

#endif
