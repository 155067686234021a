// SPDX-License-Identifier: MIT
#include "arena/thp.h"
#include "base/os.h"

/*
 * The advice is taken back at once, and the huge page stays. So the chunk remains one mapping, and
 * khugepaged never fills the holes that purging makes.
 */
void thp_fault_in(struct chunk *chunk, size_t page)
{
	char *step = page_address(chunk, round_down(page, STEP_PAGES));

	if (!os_advise(step, STEP_BYTES, MADV_HUGEPAGE))
		return;
	__atomic_fetch_or(&chunk->huge_steps, 1U << page / STEP_PAGES, __ATOMIC_RELAXED);
	WRITE_ONCE(*page_address(chunk, page), 0);
	os_advise(step, STEP_BYTES, MADV_NOHUGEPAGE);
}

void thp_advise(struct chunk *chunk)
{
	size_t pages = READ_ONCE(chunk->mapped_pages);

	if (READ_ONCE(chunk->advised_pages) == pages || pages == STEP_PAGES)
		return;
	os_advise(page_address(chunk, STEP_PAGES), pages * PAGE_BYTES - STEP_BYTES, MADV_HUGEPAGE);
	WRITE_ONCE(chunk->huge_steps, UINT16_MAX - 1);
	WRITE_ONCE(chunk->advised_pages, pages);
}

void thp_withdraw(struct chunk *chunk)
{
	size_t pages = __atomic_exchange_n(&chunk->advised_pages, 0, __ATOMIC_RELAXED);

	if (pages)
		os_advise(chunk, pages * PAGE_BYTES, MADV_NOHUGEPAGE);
}

static void split_step_at(struct chunk *chunk, size_t page)
{
	u16 step = 1U << page / STEP_PAGES;

	if (thp_may_hold(chunk, page) &&
	    __atomic_fetch_and(&chunk->huge_steps, ~step, __ATOMIC_RELAXED) & step)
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
