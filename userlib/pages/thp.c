// SPDX-License-Identifier: MIT
#include "pages/thp.h"

/* An advised range adds two mappings. Few programs allocate more long blocks before they fill one. */
#define GUESSED_RANGES_MAX 20
/* Where huge pages were asked for, advice lasts until its pages go or it is the oldest of so many. */
#define RANGES_MAX 512

/* A queue of what is under our MADV_HUGEPAGE. The child of a fork may at worst end advice twice. */
static struct {
	struct lock lock;
	size_t oldest, newest; /* they only rise; the second is one past the last */
	size_t newest_at_tick;
	struct range {
		char *start;
		size_t size; /* 0 once its pages have gone */
	} ranges[RANGES_MAX];
} advised __sparse;

/* The huge pages that the ranges have by now stay. */
static void end_ranges_before(size_t end)
{
	for (; advised.oldest < end; counter_add(advised.oldest, 1)) {
		const struct range *range = &advised.ranges[advised.oldest % RANGES_MAX];

		if (range->size)
			os_advise_huge(range->start, range->size, false);
	}
}

static void advise_range(void *start, size_t size)
{
	size_t most = thp_is_asked_for(STEP_PAGES) ? RANGES_MAX : GUESSED_RANGES_MAX;

	lock(&advised.lock, RANK_ADVICE);
	end_ranges_before(sub_or_zero(advised.newest + 1, most));
	advised.ranges[advised.newest % RANGES_MAX] = (struct range){ start, size };
	counter_add(advised.newest, 1);
	os_advise_huge(start, size, true);
	unlock(&advised.lock, RANK_ADVICE);
}

void thp_forget(const char *start, size_t size)
{
	lock(&advised.lock, RANK_ADVICE);
	for (size_t at = advised.oldest; at < advised.newest; at++) {
		struct range *range = &advised.ranges[at % RANGES_MAX];

		if (range->start >= start && range->start + range->size <= start + size)
			range->size = 0;
	}
	unlock(&advised.lock, RANK_ADVICE);
}

/* Under lasting advice, khugepaged would fill the holes that the program makes in its own block. */
bool thp_tick(bool due)
{
	if (READ_ONCE(advised.oldest) == READ_ONCE(advised.newest) || thp_is_asked_for(STEP_PAGES))
		return false;
	if (due && trylock(&advised.lock, RANK_ADVICE)) {
		end_ranges_before(advised.newest_at_tick);
		advised.newest_at_tick = advised.newest;
		unlock(&advised.lock, RANK_ADVICE);
	}
	return true;
}

/* Calls @advise for each row of adjacent @steps. */
static void for_steps(struct chunk *chunk, unsigned int steps, void (*advise)(void *, size_t))
{
	while (steps) {
		size_t first = __builtin_ctz(steps), count = __builtin_ctz(~(steps >> first));

		advise(page_address(chunk, first * STEP_PAGES), count * STEP_BYTES);
		steps &= ~0U << (first + count);
	}
}

static void refuse_huge_pages(void *start, size_t size)
{
	os_advise_huge(start, size, false);
}

void thp_advise(struct chunk *chunk, u16 steps)
{
	__atomic_fetch_or(&chunk->huge_steps, steps, __ATOMIC_RELAXED);
	for_steps(chunk, steps, advise_range);
}

/*
 * The advice is taken back at once, and the huge page stays, so the chunk remains one mapping.
 * Where the kernel gives no huge page, it faults the small ones in as one batch.
 */
void thp_populate(struct chunk *chunk, size_t page)
{
	char *step = page_address(chunk, round_down(page, STEP_PAGES));

	__atomic_fetch_or(&chunk->huge_steps, steps_of(page, 1), __ATOMIC_RELAXED);
	os_advise_huge(step, STEP_BYTES, true);
	if (!os_advise(step, STEP_BYTES, MADV_POPULATE_WRITE))
		WRITE_ONCE(*page_address(chunk, page), 0);
	os_advise_huge(step, STEP_BYTES, false);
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
	u16 huge, expected = take_steps(&chunk->advised_steps, steps_of(page, pages));

	if (expected)
		thp_forget(page_address(chunk, page), pages * PAGE_BYTES);
	for_steps(chunk, expected, refuse_huge_pages);
	huge = lazily ? 0 : take_steps(&chunk->huge_steps, steps_of(page, pages));
	if (page % STEP_PAGES && huge & steps_of(page, 1)) {
		os_release_lazily(page_address(chunk, page), PAGE_BYTES);
		huge &= ~steps_of(page, 1);
	}
	if ((last + 1) % STEP_PAGES && huge & steps_of(last, 1))
		os_release_lazily(page_address(chunk, last), PAGE_BYTES);
}

/*
 * Before Linux 6.14 a step keeps its page table when it is discarded, and so cannot come back as a
 * huge page. In a chunk that fork() has copied, the new mapping would not merge with its neighbours.
 */
void thp_renew(struct chunk *chunk, size_t page, size_t pages)
{
	size_t first = round_up(page, STEP_PAGES), end = round_down(page + pages, STEP_PAGES);
	const struct density *density = chunk->heap->density;

	if (density_is_sparse(density, DENSITY_LARGE) || density_is_sparse(density, DENSITY_LONG))
		return;
	if (first < end && chunk->source->renew && thp_is_possible(chunk->heap) &&
	    chunk->generation == process_generation())
		chunk->source->renew(page_address(chunk, first), (end - first) * PAGE_BYTES,
				     CHUNK_BYTES);
}
