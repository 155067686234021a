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
#include "pcmalloc.h"

/* For new arenas. Until it is written, a stage has the time that the process started with. */
static struct {
	bool written;
	u64 ms;
} default_decay[NR_STAGES];

static bool arena_exists(const size_t *numbers)
{
	return numbers[0] < numbered_count() || numbered_means_all(numbers[0]);
}

static int read_arena_count(struct control_call *call)
{
	call->value = numbered_count();
	return 0;
}

static int read_initialized(struct control_call *call)
{
	call->value = numbered_in_use(call->numbers[0]);
	return 0;
}

static int read_dss(struct control_call *call)
{
	call->value = (uintptr_t)dss_word(!numbered_heap(call->numbers[0]) && option(dss));
	return 0;
}

static u64 default_decay_ms(enum stage stage)
{
	if (load_acquire(default_decay[stage].written))
		return READ_ONCE(default_decay[stage].ms);
	return option_value(options_at_start(), decay_option(stage));
}

static int create_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap;

	if (pcmalloc_heap_create(&heap, PCMALLOC_SOURCE_ANONYMOUS, NULL))
		return EAGAIN;
	for (int stage = 0; stage < NR_STAGES; stage++)
		purge_set_decay(heap->arena, stage, default_decay_ms(stage));
	call->value = numbered_add(heap);
	if (call->value)
		return 0;
	pcmalloc_heap_destroy(heap);
	return EAGAIN;
}

static int purge_arena(struct control_call *call)
{
	size_t number = call->numbers[0];
	struct pcmalloc_heap *heap = numbered_heap(number);
	struct arena *arena;

	if (heap) {
		purge_all(heap->arena);
	} else if (numbered_means_all(number)) {
		pcmalloc_trim();
	} else if (!number) {
		caches_drain();
		for (unsigned int i = 0; (arena = arena_at(i)); i++)
			if (arena->cached)
				purge_all(arena);
	}
	return 0;
}

static int decay_arenas(struct control_call *call __maybe_unused)
{
	housekeeping_run();
	return 0;
}

static int reset_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->numbers[0]);

	if (!heap)
		return EFAULT;
	heap_clear(heap);
	return 0;
}

static int destroy_arena(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_remove(call->numbers[0]);

	pcmalloc_heap_destroy(heap);
	return heap ? 0 : EFAULT;
}

static int read_default_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;

	call->value = decay_to_jemalloc(decay_option(stage), default_decay_ms(stage));
	return 0;
}

static int write_default_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;

	if ((ssize_t)call->value < DECAY_NEVER)
		return EFAULT;
	WRITE_ONCE(default_decay[stage].ms, min_size(call->value, decay_option(stage)->max));
	store_release(default_decay[stage].written, true);
	return 0;
}

static int read_decay(struct control_call *call)
{
	struct pcmalloc_heap *heap = numbered_heap(call->numbers[0]);
	enum stage stage = call->control->argument;

	if (!numbered_in_use(call->numbers[0]))
		return EFAULT;
	call->value = decay_to_jemalloc(decay_option(stage),
					purge_decay_ms(heap ? heap->arena : &first_arena, stage));
	return 0;
}

static void set_decay(size_t number, enum stage stage, u64 ms)
{
	struct pcmalloc_heap *heap = numbered_heap(number);

	if (heap)
		purge_set_decay(heap->arena, stage, ms);
	else if (!number)
		change_option(decay_option(stage), ms);
}

/* As in jemalloc, what is free counts as decayed, unless the new time is "never". */
static int write_decay(struct control_call *call)
{
	enum stage stage = call->control->argument;
	u64 ms = min_size(call->value, decay_option(stage)->max);
	size_t number = call->numbers[0];

	if ((ssize_t)call->value < DECAY_NEVER || !numbered_in_use(number))
		return EFAULT;
	if (numbered_means_all(number))
		for (size_t each = 0; each < numbered_count(); each++)
			set_decay(each, stage, ms);
	else
		set_decay(number, stage, ms);
	return (ssize_t)call->value == DECAY_NEVER ? 0 : purge_arena(call);
}

/* Caches belong to CPUs, so neither a thread nor a "tcache" holds anything. */
static int nothing_to_flush(struct control_call *call __maybe_unused)
{
	return 0;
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
