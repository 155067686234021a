// SPDX-License-Identifier: MIT
#include "arena/arena.h"
#include "arena/block.h"
#include "arena/purge.h"
#include "arena/reserve.h"
#include "arena/runs.h"
#include "base/os.h"
#include "pages/huge.h"
#include "pages/poison.h"
#include "pages/spares.h"

/* From here on a growing block may get a mapping, and is then never copied again. */
#define GROWING_HUGE_MIN (2 * MiB)
/* Of blocks that would fit in a chunk. The kernel allows a process 65,530 mappings by default. */
#define OPTIONAL_MAPPINGS_MAX 1024

static bool fits_in_chunk(size_t size, size_t alignment)
{
	return size <= LARGE_MAX && (alignment <= PAGE_BYTES ||
				     alignment <= LARGE_MAX - round_up(size ?: 1, PAGE_BYTES));
}

/* With "check", a red zone has to reach the end of the block's pages. */
static bool is_coloured(size_t size, size_t alignment)
{
	return size > SMALL_MAX && alignment <= CACHE_LINE && !option(check);
}

static size_t large_size(size_t size, size_t alignment)
{
	return is_coloured(size, alignment) && size <= MEDIUM_MAX ? class_size(medium_class(size)) :
								    round_up(size ?: 1, PAGE_BYTES);
}

size_t block_rounded_size(size_t size, size_t alignment)
{
	unsigned int class = block_class(size, alignment);

	if (class)
		return class_size(class);
	return fits_in_chunk(size, alignment) ? large_size(size, alignment) :
						round_up(size ?: 1, os_page_size);
}

static bool may_have_mapping(size_t size, size_t from)
{
	return size >= from && READ_ONCE(huge_mappings) < OPTIONAL_MAPPINGS_MAX &&
	       !READ_ONCE(reserve_forbids_mappings);
}

bool block_stays_huge(size_t size)
{
	return size > LARGE_MAX / 2 || may_have_mapping(size, GROWING_HUGE_MIN / 2);
}

/*
 * A growing block may never fill what it gains. In a mapping that costs nothing, while on kept pages
 * it would raise the peak RSS. Below the peak it does take kept pages, so that a buffer which is
 * built again and again is not faulted in each time.
 */
static bool grows_in_mapping(const struct arena *arena, size_t size)
{
	return may_have_mapping(size, GROWING_HUGE_MIN) && demand_gap() < PAGES(size) &&
	       arena->serves_cpus && arena->pages.source->resize;
}

/* Kept pages make room for a huge block, before the program touches it. */
static void *reviewed(struct arena *arena, void *block, size_t size)
{
	if (block)
		purge_review(arena, PAGES(size));
	return block;
}

void *block_alloc_big(struct arena *arena, size_t size, size_t alignment, unsigned int flags)
{
	struct run_request request = { .alignment = PAGES(alignment),
				       .coloured = is_coloured(size, alignment),
				       .zero = flags & BIG_ZERO };
	struct run *run;

	if (!fits_in_chunk(size, alignment) ||
	    (flags & BIG_GROWING && grows_in_mapping(arena, size))) {
		/* All CPUs of a node share its spares. */
		arena = arena->home;
		return reviewed(arena, huge_alloc(&arena->pages, size, alignment, request.zero),
				size);
	}
	request.size = large_size(size, alignment);
	request.kind = density_of_big(request.size, request.coloured, request.zero);
	run = run_alloc(arena, &request);
	return run ? large_block(run) : NULL;
}

struct block_info block_find(const void *block)
{
	struct extent extent;
	struct run *run;

	if (is_huge(block)) {
		extent = huge_find(block);
		return (struct block_info){ arena_of_heap(extent.heap), extent.huge_size, 0,
					    false };
	}
	run = run_of(block);
	if (is_large_block(run, block))
		return (struct block_info){ arena_of(block), run->size, 0, run->sampled };
	if (run->kind != RUN_SMALL || page_of(block) < run->page || page_of(block) >= run_end(run))
		report_bad_block(block);
	return (struct block_info){ arena_of(block), class_size(run->class), run->class, false };
}

void block_check(const void *block)
{
	struct extent extent;

	if (!chunk_of(block) || !directory_find(chunk_of(block), &extent))
		report_foreign_block(block);
	if (extent.huge_size && extent_block(&extent) != block)
		report_interior_block(block);
	if (block_find(block).class)
		bin_check_live(run_of(block), block);
}

void block_free(void *block, const struct block_info *info)
{
	struct run *run;

	if (info->class) {
		bin_free_now(info->class, block);
	} else if (is_huge(block)) {
		struct extent extent = huge_detach(block);

		if (!reserve_adopt(&extent))
			spare_keep_or_unmap(&extent);
		purge_review(info->arena, PAGES(extent_bytes(&extent)));
	} else {
		run = run_of(block);
		if (!large_mark_freed(run))
			report_double_free(block);
		runs_free(&run, 1);
	}
}

void *block_resize(void *block, const struct block_info *info, size_t size, size_t alignment,
		   bool may_move)
{
	if (is_huge(block))
		return reviewed(info->arena, huge_resize(block, size, may_move),
				sub_or_zero(size, info->size));
	if (size > LARGE_MAX)
		return NULL;
	return run_resize(run_of(block), large_size(size, alignment)) ? block : NULL;
}
