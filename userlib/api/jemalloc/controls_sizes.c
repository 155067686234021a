// SPDX-License-Identifier: MIT
/* The size classes. */
#include "api/general.h"
#include "api/jemalloc/controls.h"
#include "api/jemalloc/jemalloc.h"
#include "arena/size_class.h"
#include "base/os.h"

/* Here any number of pages is a large size, so "arenas.lextent" lists jemalloc's own sizes. */
#define LEXTENTS_PER_DOUBLING 4
#define NR_LEXTENTS (LEXTENTS_PER_DOUBLING * (__builtin_ctzl(MAX_SIZE) - SMALL_SHIFT))

static bool bin_exists(const size_t *numbers)
{
	return numbers[0] < NR_BINS;
}

static u64 read_block_size(struct control_call *call)
{
	return size_classes[SMALLEST_CLASS + call->numbers[0]].size;
}

static u64 read_run_blocks(struct control_call *call)
{
	return size_classes[SMALLEST_CLASS + call->numbers[0]].blocks;
}

static u64 read_run_size(struct control_call *call)
{
	return size_classes[SMALLEST_CLASS + call->numbers[0]].pages * PAGE_BYTES;
}

static bool lextent_exists(const size_t *numbers)
{
	return numbers[0] < NR_LEXTENTS;
}

static u64 read_lextent_size(struct control_call *call)
{
	size_t base = SMALL_MAX << call->numbers[0] / LEXTENTS_PER_DOUBLING;
	size_t steps = call->numbers[0] % LEXTENTS_PER_DOUBLING + 1;

	return base + base / LEXTENTS_PER_DOUBLING * steps;
}

static u64 read_page_size(struct control_call *call __maybe_unused)
{
	return os_page_size;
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
