// SPDX-License-Identifier: MIT
/* The size classes. */
#include "api/general.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "arena/size_class.h"
#include "base/os.h"

/* Any number of pages is a large size here. Those that jemalloc has stand for them all. */
#define LEXTENTS_PER_DOUBLING 4
#define NR_LEXTENTS (LEXTENTS_PER_DOUBLING * (__builtin_ctzl(MAX_SIZE) - SMALL_SHIFT))

static bool bin_exists(const size_t *numbers)
{
	return numbers[0] < NR_BINS;
}

static const struct size_class *shape_of(const struct control_call *call)
{
	return &size_classes[SMALLEST_CLASS + call->numbers[0]];
}

static int read_block_size(struct control_call *call)
{
	call->value = shape_of(call)->size;
	return 0;
}

static int read_run_blocks(struct control_call *call)
{
	call->value = shape_of(call)->blocks;
	return 0;
}

static int read_run_size(struct control_call *call)
{
	call->value = shape_of(call)->pages * PAGE_BYTES;
	return 0;
}

static bool lextent_exists(const size_t *numbers)
{
	return numbers[0] < NR_LEXTENTS;
}

static int read_lextent_size(struct control_call *call)
{
	size_t base = SMALL_MAX << call->numbers[0] / LEXTENTS_PER_DOUBLING;
	size_t steps = call->numbers[0] % LEXTENTS_PER_DOUBLING + 1;

	call->value = base + base / LEXTENTS_PER_DOUBLING * steps;
	return 0;
}

static int read_page_size(struct control_call *call)
{
	call->value = os_page_size;
	return 0;
}

const struct control size_controls[] = {
	{ "arenas.page", VALUE(size_t, read_page_size) },
	{ "arenas.quantum", CONSTANT(size_t, 16) },
	{ "arenas.nbins", CONSTANT(unsigned int, NR_BINS) },
	{ "arenas.bin.#.size", VALUE(size_t, read_block_size), .exists = bin_exists },
	{ "arenas.bin.#.nregs", VALUE(u32, read_run_blocks), .exists = bin_exists },
	{ "arenas.bin.#.slab_size", VALUE(size_t, read_run_size), .exists = bin_exists },
	{ "arenas.bin.#.nshards", CONSTANT(u32, 1), .exists = bin_exists },
	{ "arenas.nlextents", CONSTANT(unsigned int, NR_LEXTENTS) },
	{ "arenas.lextent.#.size", VALUE(size_t, read_lextent_size), .exists = lextent_exists },
	{ 0 },
};
