// SPDX-License-Identifier: MIT
#include "arena/arena.h"
#include "arena/block.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "base/os.h"
#include "pages/huge.h"
#include "pages/poison.h"

/* From here on a growing block gets a mapping, and is never copied again. Shorter ones reuse kept pages. */
#define GROWING_HUGE_MIN (8 * MiB)
/* Of blocks that would fit in a chunk. The kernel allows a process 65,530 mappings by default. */
#define OPTIONAL_MAPPINGS_MAX 1024

static bool fits_in_chunk(size_t size, size_t alignment)
{
	return size <= LARGE_MAX && (alignment <= PAGE_BYTES ||
				     alignment <= LARGE_MAX - large_length(size) * PAGE_BYTES);
}

size_t block_rounded_size(size_t size, size_t alignment)
{
	unsigned int class = block_class(size, alignment);

	if (class)
		return class_size(class);
	return fits_in_chunk(size, alignment) ? large_length(size) * PAGE_BYTES :
						round_up(size ?: 1, os_page_size);
}

static bool may_have_mapping(size_t size, size_t from)
{
	return size >= from && READ_ONCE(huge_mappings) < OPTIONAL_MAPPINGS_MAX &&
	       !READ_ONCE(demand_settings.no_mappings);
}

bool block_stays_huge(size_t size)
{
	return size > LARGE_MAX / 2 || may_have_mapping(size, GROWING_HUGE_MIN / 2);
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
	struct run_request request = {
		.pages = large_length(size),
		.alignment = PAGES(alignment),
		.kind = flags & BIG_DENSE ? DENSITY_CERTAIN :
					    density_kind(size, alignment, flags & BIG_ZERO),
		.coloured = size > SMALL_MAX && alignment <= CACHE_LINE && !option(check),
		.zero = flags & BIG_ZERO,
		.growing = flags & BIG_GROWING,
	};
	struct run *run;

	if (!fits_in_chunk(size, alignment) ||
	    (request.growing && may_have_mapping(size, GROWING_HUGE_MIN) && arena->cached &&
	     arena->pages.source == &anonymous_source))
		return reviewed(arena, huge_alloc(&arena->pages, size, alignment, request.kind),
				size);
	return runs_alloc(arena, &request, &run, 1) ? large_block(run) : NULL;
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
		return (struct block_info){ arena_of(block), large_pages(run) * PAGE_BYTES, 0,
					    run->sampled };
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
		huge_free(block);
		purge_review(info->arena, 0);
	} else {
		run = run_of(block);
		if (!large_mark_freed(run))
			report_double_free(block);
		runs_free(&run, 1);
	}
}

void *block_resize(void *block, const struct block_info *info, size_t size, bool may_move)
{
	if (is_huge(block))
		return reviewed(info->arena, huge_resize(block, size, may_move),
				less(size, info->size));
	return size <= LARGE_MAX && run_resize(run_of(block), large_length(size)) ? block : NULL;
}
