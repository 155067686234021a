// SPDX-License-Identifier: MIT
#include "arena/spares.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define for_each_spare(spare, spares)                                                        \
	for (struct spare *spare = (spares)->entries; spare < (spares)->entries + NR_SPARES; \
	     spare++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void describe(struct spare *spare, char *start, size_t pages)
{
	WRITE_ONCE(spare->pages, 0);
	order_for_fork();
	WRITE_ONCE(spare->start, start);
	order_for_fork();
	WRITE_ONCE(spare->pages, pages);
}

size_t spares_pages(const struct spares *spares)
{
	size_t pages = 0;

	for (size_t i = 0; i < NR_SPARES; i++)
		pages += READ_ONCE(spares->entries[i].pages);
	return pages;
}

struct spare *spares_at(struct spares *spares, const char *start)
{
	for_each_spare(spare, spares)
		if (spare->pages && spare->start == start)
			return spare;
	return NULL;
}

bool spares_add(struct spares *spares, char *start, size_t pages, u32 now)
{
	struct spare *entry = spares_at(spares, start + pages * PAGE_BYTES);

	for_each_spare(spare, spares)
		if (!entry && !spare->pages)
			entry = spare;
	if (!entry)
		return false;
	entry->freed_at = now;
	describe(entry, start, pages + entry->pages);
	return true;
}

struct spare *spares_oldest(struct spares *spares)
{
	struct spare *oldest = NULL;

	for_each_spare(spare, spares)
		if (spare->pages && (!oldest || (int32_t)(spare->freed_at - oldest->freed_at) < 0))
			oldest = spare;
	return oldest;
}

static bool fits_better(size_t length, size_t best, size_t wanted)
{
	return best < wanted ? length > best : length >= wanted && length < best;
}

struct spare *spares_best_fit(struct spares *spares, size_t pages, size_t alignment)
{
	struct spare *best = NULL;

	for_each_spare(spare, spares)
		if (!((uintptr_t)spare->start & (alignment - 1)) &&
		    fits_better(spare->pages, best ? best->pages : 0, pages))
			best = spare;
	return best;
}

size_t spare_take_front(struct spare *spare, size_t pages)
{
	pages = min_size(pages, spare->pages);
	describe(spare, spare->start + pages * PAGE_BYTES, spare->pages - pages);
	return pages;
}

size_t spare_take_back(struct spare *spare, size_t pages)
{
	pages = min_size(pages, spare->pages);
	counter_sub(spare->pages, pages);
	return pages;
}
