// SPDX-License-Identifier: MIT
#include "arena/poison.h"
#include "arena/source.h"
#include "base/report.h"

void report_double_free(const void *block)
{
	report_fatal("double free of %p", block);
}

void report_interior_block(const void *block)
{
	report_fatal("invalid pointer %p: interior, not the start of a block", block);
}

void report_foreign_block(const void *block)
{
	report_fatal("invalid pointer %p: not from this allocator, or freed before", block);
}

void report_bad_block(const void *block)
{
	const struct chunk *chunk = chunk_of(block);
	size_t page = page_of(block);

	if (page < HEADER_PAGES || page >= READ_ONCE(chunk->mapped_pages))
		report_foreign_block(block);
	if (chunk->state[page] != PAGE_USED || run_address(run_of(block)) == block)
		report_double_free(block);
	report_interior_block(block);
}

void poison_check(const void *start, size_t size)
{
	for (const u8 *byte = start; size--; byte++)
		if (*byte != POISON_FREE)
			report_fatal("write after free at %p", (const void *)byte);
}

void poison_check_dirty(const struct chunk *chunk, size_t page, size_t pages)
{
	size_t end = page + pages, span;

	if (source_lost(chunk->source))
		return;
	for (; (span = chunk_find_span(chunk, &page, end, PAGE_ANY_DIRTY)); page += span)
		poison_check(page_address(chunk, page), span << PAGE_SHIFT);
}
