// SPDX-License-Identifier: MIT
#include "arena/arena.h"
#include "arena/block.h"
#include "arena/huge.h"
#include "arena/poison.h"
#include "arena/runs.h"
#include "base/os.h"

static bool fits_in_chunk(size_t size, size_t alignment)
{
	return size <= LARGE_MAX && (alignment <= PAGE_BYTES || alignment <= LARGE_MAX - size);
}

size_t block_rounded_size(size_t size, size_t alignment)
{
	unsigned int class = block_class(size, alignment);

	if (class)
		return class_size(class);
	return round_up(size ?: 1, fits_in_chunk(size, alignment) ? PAGE_BYTES : os_page_size);
}

void *block_alloc_big(struct arena *arena, size_t size, size_t alignment, bool zero)
{
	if (!fits_in_chunk(size, alignment))
		return huge_alloc(arena, size, alignment);
	return run_alloc_large(arena, size, alignment, zero);
}

struct block_info block_find(const void *block)
{
	struct extent extent;
	struct run *run;

	if (chunk_aligned(block)) {
		extent = huge_find(block);
		return (struct block_info){ extent.arena, extent.huge_size, 0, false };
	}
	run = run_of(block);
	if (is_large_block(run, block))
		return (struct block_info){ chunk_of(block)->arena, run_bytes(run), 0,
					    run->sampled };
	if (run->kind != RUN_SMALL || page_of(block) < run->page || page_of(block) >= run_end(run))
		report_bad_block(block);
	return (struct block_info){ chunk_of(block)->arena, class_size(run->class), run->class,
				    false };
}

void block_check(const void *block)
{
	struct extent extent;

	if (!chunk_of(block) || !directory_find(chunk_of(block), &extent))
		report_foreign_block(block);
	if (extent.huge_size && !chunk_aligned(block))
		report_interior_block(block);
	if (block_find(block).class)
		bin_check_live(run_of(block), block);
}

void block_free(void *block, const struct block_info *info)
{
	if (info->class)
		bin_free_now(info->class, block);
	else if (chunk_aligned(block))
		huge_free(block);
	else
		run_free_large(block);
}

void *block_resize(void *block, size_t size, bool may_move)
{
	if (chunk_aligned(block))
		return huge_resize(block, size, may_move);
	return size <= LARGE_MAX && run_resize_large(run_of(block), size) ? block : NULL;
}
