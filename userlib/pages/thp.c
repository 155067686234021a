// SPDX-License-Identifier: MIT
#include "pages/thp.h"

static void advise_steps(struct chunk *chunk, unsigned int steps, int advice)
{
	while (steps) {
		size_t first = __builtin_ctz(steps), count = __builtin_ctz(~(steps >> first));

		os_advise(page_address(chunk, first * STEP_PAGES), count * STEP_BYTES, advice);
		steps &= ~0U << (first + count);
	}
}

void thp_advise(struct chunk *chunk, u16 steps)
{
	__atomic_fetch_or(&chunk->huge_steps, steps, __ATOMIC_RELAXED);
	__atomic_fetch_or(&chunk->advised_steps, steps, __ATOMIC_RELAXED);
	advise_steps(chunk, steps, MADV_HUGEPAGE);
}

/*
 * The advice is taken back at once, and the huge page stays, so the chunk remains one mapping.
 * Where the kernel gives no huge page, it faults the small ones in as one batch.
 */
void thp_populate(struct chunk *chunk, size_t page)
{
	__atomic_fetch_or(&chunk->huge_steps, steps_of(page, 1), __ATOMIC_RELAXED);
	advise_steps(chunk, steps_of(page, 1), MADV_HUGEPAGE);
	if (!os_advise(page_address(chunk, round_down(page, STEP_PAGES)), STEP_BYTES,
		       MADV_POPULATE_WRITE))
		WRITE_ONCE(*page_address(chunk, page), 0);
	advise_steps(chunk, steps_of(page, 1), MADV_NOHUGEPAGE);
}

/* Clears @steps in *@mask, and returns those that were set. */
static u16 take_steps(u16 *mask, u16 steps)
{
	return READ_ONCE(*mask) & steps ?
		       __atomic_fetch_and(mask, ~steps, __ATOMIC_RELAXED) & steps :
		       0;
}

/*
 * Advice must end with the block, or khugepaged would fill the hole, and a sparse block would get
 * huge pages. And MADV_DONTNEED on a part of a huge page lowers RSS but frees nothing: the cgroup
 * is charged for all of it until reclaim splits it. MADV_FREE on a part splits it at once.
 */
void thp_withdraw(struct chunk *chunk, size_t page, size_t pages, bool lazily)
{
	size_t last = page + pages - 1;
	u16 huge;

	advise_steps(chunk, take_steps(&chunk->advised_steps, steps_of(page, pages)),
		     MADV_NOHUGEPAGE);
	huge = lazily ? 0 : take_steps(&chunk->huge_steps, steps_of(page, pages));
	if (page % STEP_PAGES && huge & steps_of(page, 1)) {
		os_release_lazily(page_address(chunk, page), PAGE_BYTES);
		huge &= ~steps_of(page, 1);
	}
	if ((last + 1) % STEP_PAGES && huge & steps_of(last, 1))
		os_release_lazily(page_address(chunk, last), PAGE_BYTES);
}
