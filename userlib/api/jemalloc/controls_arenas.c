// SPDX-License-Identifier: MIT
/* Making, purging and tuning arenas, and the controls of thread caches. */
#include <errno.h>
#include <sys/types.h>

#include "api/jemalloc/arenas.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "api/jemalloc/settings.h"
#include "arena/purge.h"
#include "cache/cache.h"
#include "control/housekeeping.h"
#include "control/mailbox.h"
#include "pcmalloc.h"

/* The decay times of new arenas, plus one. Zero stands for the option's value at start-up. */
static u64 default_decay[NR_STAGES];

static bool arena_exists(const size_t *numbers)
{
	return numbers[0] < numbered_count() || numbered_means_all(numbers[0]);
}

static u64 read_arena_count(struct control_call *call __maybe_unused)
{
	return numbered_count();
}

static u64 read_initialized(struct control_call *call)
{
	return numbered_in_use(call->numbers[0]);
}

static u64 read_dss(struct control_call *call)
{
	return (uintptr_t)dss_word(!numbered_heap(call->numbers[0]) && option(dss));
}

static u64 default_decay_ms(enum stage stage)
{
	u64 written = READ_ONCE(default_decay[stage]);

	return written ? written - 1 : option_value(&options_at_start, decay_option(stage));
}

static u64 create_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = NULL;
	size_t number = 0;

	if (!pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_ANONYMOUS, NULL)) {
		for (int stage = 0; stage < NR_STAGES; stage++)
			purge_set_decay(heap->arena, stage, default_decay_ms(stage));
		number = numbered_add(heap);
	}
	if (!number) {
		pcmalloc_heap_destroy(heap);
		call->error = EAGAIN;
	}
	return number;
}

static void purge_arena(struct control_call *call)
{
	size_t number = call->numbers[0];
	struct pcmalloc_heap *heap = numbered_heap(number);
	struct arena *arena;

	if (heap) {
		purge_all(heap->arena, true);
	} else if (numbered_means_all(number)) {
		pcmalloc_trim();
	} else if (!number) {
		caches_drain(true);
		for (unsigned int i = 0; (arena = arena_at(i)); i++)
			if (arena->serves_cpus)
				purge_all(arena, true);
	}
}

static void decay_arenas(struct control_call *call __maybe_unused)
{
	housekeeping_run();
}

static void reset_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->numbers[0]);

	if (heap)
		heap_clear(heap);
	else
		call->error = EFAULT;
}

static void destroy_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_remove(call->numbers[0]);

	pcmalloc_heap_destroy(heap);
	call->error = heap ? 0 : EFAULT;
}

static u64 read_default_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;

	return decay_to_jemalloc(decay_option(stage), default_decay_ms(stage));
}

static void write_default_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;

	if ((ssize_t)call->value < DECAY_NEVER)
		call->error = EFAULT;
	else
		WRITE_ONCE(default_decay[stage],
			   min_size(call->value, decay_option(stage)->max) + 1);
}

static u64 read_decay(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->numbers[0]);
	enum stage stage = call->control->argument;

	call->error = numbered_in_use(call->numbers[0]) ? 0 : EFAULT;
	return decay_to_jemalloc(decay_option(stage),
				 purge_decay_ms(heap ? heap->arena : &first_arena, stage));
}

static void set_decay(size_t number, enum stage stage, u64 ms)
{
	struct pcmalloc_heap *heap = numbered_heap(number);

	if (heap)
		purge_set_decay(heap->arena, stage, ms);
	else if (!number)
		option_change(decay_option(stage), ms);
}

/* As in jemalloc, setting a decay time purges the free pages at once, unless it is "never". */
static void write_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;
	u64 ms = min_size(call->value, decay_option(stage)->max);
	size_t number = call->numbers[0];

	if ((ssize_t)call->value < DECAY_NEVER || !numbered_in_use(number)) {
		call->error = EFAULT;
		return;
	}
	if (numbered_means_all(number))
		for (size_t each = 0; each < numbered_count(); each++)
			set_decay(each, stage, ms);
	else
		set_decay(number, stage, ms);
	if ((ssize_t)call->value != DECAY_NEVER)
		purge_arena(call);
}

/* Caches belong to CPUs, so neither a thread nor a "tcache" holds anything. */
static void nothing_to_flush(struct control_call *call __maybe_unused)
{
}

#define PER_ARENA .exists = arena_exists
#define DECAY(stage) VALUE(ssize_t, read_decay), .argument = (stage)
#define DEFAULT_DECAY(stage) \
	VALUE(ssize_t, read_default_decay), .write = write_default_decay, .argument = (stage)

const struct control arena_controls[] = {
	{ "arenas.narenas", VALUE(unsigned int, read_arena_count) },
	{ "arenas.create", VALUE(unsigned int, create_arena) },
	{ "arenas.dirty_decay_ms", DEFAULT_DECAY(STAGE_DIRTY) },
	{ "arenas.muzzy_decay_ms", DEFAULT_DECAY(STAGE_LAZY) },

	{ "arena.#.initialized", VALUE(bool, read_initialized), PER_ARENA },
	{ "arena.#.dss", VALUE(char *, read_dss), PER_ARENA },
	{ "arena.#.purge", .write = purge_arena, PER_ARENA },
	{ "arena.#.decay", .write = decay_arenas, PER_ARENA },
	{ "arena.#.reset", .write = reset_arena, PER_ARENA },
	{ "arena.#.destroy", .write = destroy_arena, PER_ARENA },
	{ "arena.#.dirty_decay_ms", DECAY(STAGE_DIRTY), .write = write_decay, PER_ARENA },
	{ "arena.#.muzzy_decay_ms", DECAY(STAGE_LAZY), .write = write_decay, PER_ARENA },
	{ "stats.arenas.#.dirty_decay_ms", DECAY(STAGE_DIRTY), PER_ARENA },
	{ "stats.arenas.#.muzzy_decay_ms", DECAY(STAGE_LAZY), PER_ARENA },

	{ "thread.tcache.flush", .write = nothing_to_flush },
	{ "thread.idle", .write = nothing_to_flush },
	{ "tcache.create", CONSTANT(unsigned int, 0) },
	{ "tcache.flush", sizeof(unsigned int), .write = nothing_to_flush },
	{ "tcache.destroy", sizeof(unsigned int), .write = nothing_to_flush },
	{ 0 },
};
