// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/arena.h"
#include "arena/purge.h"
#include "arena/thp.h"
#include "base/os.h"
#include "options/options.h"

/* From here on, one step that stays half empty is a small share of the arena. */
#define DENSE_ARENA_PAGES (12 * MiB >> PAGE_SHIFT)

/* Small blocks get written to; of large ones, programs often touch only a part. */
static bool wants_huge_pages(const struct arena *arena)
{
	const struct page_heap *heap = &arena->pages;

	if (!arena->source->anonymous || os_page_size != PAGE_BYTES || option(check) ||
	    READ_ONCE(purge_under_pressure))
		return false;
	if (option(huge_pages) != TRISTATE_AUTO)
		return option(huge_pages);
	return heap->active >= DENSE_ARENA_PAGES && heap->large <= heap->active / 4;
}

size_t thp_claim_steps(struct arena *arena, struct run *run, size_t pages)
{
	struct chunk *chunk = chunk_of(run);
	size_t steps = 0;

	if (!wants_huge_pages(arena))
		return 0;
	for (size_t page = round_up(run->page, STEP_PAGES);
	     page < run->page + pages && page + STEP_PAGES <= run_end(run); page += STEP_PAGES) {
		size_t touched = page;

		if (chunk_find_span(chunk, &touched, page + STEP_PAGES, ~0U))
			continue;
		steps |= 1UL << page / STEP_PAGES;
		/* Pages about to be used stay clean, which spares calloc() from zeroing them. */
		for (size_t at = max_size(page, run->page + pages); at < page + STEP_PAGES; at++) {
			chunk->state[at] = PAGE_DIRTY;
			run->resident++;
			counter_add(arena->pages.dirty, 1);
			purge_note_faults(&arena->pages, 1);
		}
	}
	return steps;
}

void thp_request(struct chunk *chunk, size_t steps)
{
	for (size_t left = steps; left; left &= left - 1)
		os_advise(page_address(chunk, __builtin_ctzl(left) * STEP_PAGES), STEP_BYTES,
			  MADV_HUGEPAGE);
	__atomic_fetch_or(&chunk->huge_steps, steps, __ATOMIC_RELAXED);
	__atomic_fetch_or(&chunk->unsplit_steps, steps, __ATOMIC_RELAXED);
}

/* All steps at once, so that holes in the heap do not add mappings. */
void thp_withdraw(struct chunk *chunk)
{
	size_t steps = __atomic_exchange_n(&chunk->huge_steps, 0, __ATOMIC_RELAXED);

	if (steps)
		os_advise(chunk, (ilog2(steps) + 1) * STEP_BYTES, MADV_NOHUGEPAGE);
}

static void split_step_at(struct chunk *chunk, size_t page)
{
	u16 step = 1U << page / STEP_PAGES;

	if (__atomic_fetch_and(&chunk->unsplit_steps, ~step, __ATOMIC_RELAXED) & step)
		os_advise(page_address(chunk, page), PAGE_BYTES, MADV_FREE);
}

/*
 * MADV_DONTNEED on a part of a huge page lowers RSS but frees nothing: the whole page stays charged
 * to the cgroup, which may kill before reclaim has split it. MADV_FREE on a part splits it at once.
 */
void thp_split(struct chunk *chunk, size_t page, size_t pages)
{
	if (page % STEP_PAGES)
		split_step_at(chunk, page);
	if ((page + pages) % STEP_PAGES)
		split_step_at(chunk, page + pages - 1);
}
