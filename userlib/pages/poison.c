// SPDX-License-Identifier: MIT
#include "base/report.h"
#include "pages/marks.h"
#include "pages/poison.h"
#include "pages/source.h"

static misuse_explainer *explainer;

void poison_set_explainer(misuse_explainer *explain)
{
	explainer = explain;
}

static void try_to_explain(enum misuse misuse, const void *address)
{
	if (explainer)
		explainer(misuse, address);
}

void report_double_free(const void *block)
{
	try_to_explain(MISUSE_BAD_FREE, block);
	report_fatal("double free of %p", block);
}

void report_interior_block(const void *block)
{
	try_to_explain(MISUSE_BAD_FREE, block);
	report_fatal("invalid pointer %p: interior, not the start of a block", block);
}

void report_foreign_block(const void *block)
{
	try_to_explain(MISUSE_BAD_FREE, block);
	report_fatal("invalid pointer %p: not from this allocator, or freed before", block);
}

/* The page map does not lead from the inner pages of a large run to its start. */
static struct run *used_run_around(struct chunk *chunk, size_t page)
{
	for (size_t first = page; first >= HEADER_PAGES; first--) {
		struct run *run = used_run_at(chunk, first);

		if (run)
			return page < run_end(run) ? run : NULL;
	}
	return NULL;
}

void report_bad_block(const void *block)
{
	struct chunk *chunk = chunk_of(block);
	size_t page = page_of(block);
	struct run *run;

	if (page < HEADER_PAGES || page >= READ_ONCE(chunk->mapped_pages))
		report_foreign_block(block);
	run = used_run_around(chunk, page);
	if (!run || (run->kind == RUN_LARGE && large_block(run) == block))
		report_double_free(block);
	report_interior_block(block);
}

void poison_check(const void *start, size_t size)
{
	for (const u8 *byte = start; size--; byte++) {
		if (*byte == POISON_FREE)
			continue;
		try_to_explain(MISUSE_WRITE_AFTER_FREE, byte);
		report_fatal("write after free at %p", (const void *)byte);
	}
}

void poison_check_dirty(const struct chunk *chunk, size_t page, size_t pages)
{
	for (; pages && !source_lost(chunk->source); page++, pages--)
		if (page_is(chunk, page, PAGE_DIRTY))
			poison_check(page_address(chunk, page), PAGE_BYTES);
}
