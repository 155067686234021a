// SPDX-License-Identifier: MIT
/*
 * An entry leaves the directory before its addresses go back to the kernel, which may hand them
 * to another thread at once.
 */
#include <errno.h>

#include "arena/arena.h"
#include "arena/huge.h"
#include "arena/poison.h"
#include "base/os.h"

static void account(struct arena *arena, size_t bytes, size_t blocks)
{
	__atomic_add_fetch(&arena->huge_bytes, bytes, __ATOMIC_RELAXED);
	__atomic_add_fetch(&arena->huge_blocks, blocks, __ATOMIC_RELAXED);
}

void *huge_alloc(struct arena *arena, size_t size, size_t alignment)
{
	struct source *source = arena->source;
	void *block;

	size = round_up(size ?: 1, os_page_size);
	block = source->map(source, size, max_size(alignment, CHUNK_BYTES), 0);
	if (!block)
		return NULL;
	if (!directory_add(&(struct extent){ block, size, arena })) {
		source->unmap(source, block, size);
		return NULL;
	}
	if (option(huge_pages) != TRISTATE_AUTO)
		os_advise(block, size, option(huge_pages) ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	account(arena, size, 1);
	return block;
}

struct extent huge_find(const void *block)
{
	struct extent extent;

	if (!directory_find(block, &extent) || !extent.huge_size)
		report_foreign_block(block);
	return extent;
}

void huge_free(void *block)
{
	struct extent extent;

	if (!directory_remove(block, &extent) || !extent.huge_size)
		report_foreign_block(block);
	account(extent.arena, -extent.huge_size, -1);
	extent.arena->source->unmap(extent.arena->source, block, extent.huge_size);
}

/* A plain moving mremap() would lose the alignment. */
static void *move(const struct extent *from, size_t size)
{
	struct extent to = *from;

	to.huge_size = size;
	to.base = os_map_aligned(size, CHUNK_BYTES);
	return to.base && directory_move(from, &to) ? to.base : NULL;
}

void *huge_resize(void *block, size_t size, bool may_move)
{
	struct extent extent = huge_find(block);
	int error;

	size = round_up(size, os_page_size);
	if (size == extent.huge_size)
		return block;
	if (extent.arena->source != &anonymous_source)
		return NULL;
	error = os_resize(block, extent.huge_size, size);
	if (!error)
		directory_set_size(block, size);
	else
		block = error == -ENOMEM && may_move ? move(&extent, size) : NULL;
	if (block)
		account(extent.arena, size - extent.huge_size, 0);
	return block;
}
