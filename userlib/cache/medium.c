// SPDX-License-Identifier: MIT
#include "arena/placement.h"
#include "cache/medium.h"

size_t medium_from_pages(unsigned int class, void **blocks, size_t count)
{
	const struct run_request request = { .pages = PAGES(class_size(class)),
					     .kind = DENSITY_LARGE,
					     .coloured = true };
	struct run *runs[RUNS_BATCH_MAX];

	count = runs_alloc(arena_choose(), &request, runs, count);
	for (size_t i = 0; i < count; i++) {
		WRITE_ONCE(runs[i]->freed, true);
		blocks[i] = large_block(runs[i]);
	}
	return count;
}

void medium_to_pages(void **blocks, size_t count)
{
	struct run *runs[BATCH_MAX];

	for (size_t i = 0; i < count; i++)
		runs[i] = run_of(blocks[i]);
	runs_free(runs, count);
}
