// SPDX-License-Identifier: MIT
#include "arena/hollow.h"
#include "arena/shelves.h"
#include "base/os.h"
#include "options/options.h"

/* For one hold of a bin's lock. In the child of a fork, the runs that were away are lost. */
#define RUNS_LOOKED_AT 64
#define RUNS_AWAY 16
/* Looking at this many runs takes about as long as giving back a page. */
#define LOOKS_PER_PAGE 8

/* With "check", free blocks must keep their poison. */
static bool can_hollow(const struct arena *arena, unsigned int class)
{
	return size_classes[class].pages > PAGES(os_page_size) && !option(check) &&
	       arena_is_anonymous(arena);
}

size_t hollow_estimate(const struct arena *arena)
{
	size_t pages = 0;

	for_each_class(class) {
		size_t runs = READ_ONCE(arena->bins[class].sparse_runs);

		if (runs && can_hollow(arena, class))
			pages += runs * size_classes[class].pages / 2;
	}
	return pages;
}

void hollow_choose(struct arena *arena, enum hollow_reason reason)
{
	for_each_class(class) {
		struct held_bin held = bin_to_hold(arena, class);
		struct bin *bin = held.bin;

		/* In the child of a fork, parcels may wait for a holder that is gone. */
		if (READ_ONCE(bin->parcels) && bin_lock(bin, false))
			bin_unlock(&held);
		if (!READ_ONCE(bin->sparse_runs) || !can_hollow(arena, class) ||
		    !bin_lock(bin, reason == HOLLOW_ALL))
			continue;
		bin->to_hollow =
			reason == HOLLOW_ALL ?
				bin->sparse_runs :
				retention_spare_runs(bin->sparse_at_look, bin->drawn_since_look,
						     reason == HOLLOW_FOR_GROWTH);
		bin->sparse_at_look = bin->sparse_runs;
		bin->drawn_since_look = 0;
		bin_unlock(&held);
	}
}

static bool blocks_are_free(const u64 *bitmap, size_t first, size_t end)
{
	for (size_t at = first; at < end; at = round_down(at, 64) + 64)
		if (~bitmap[at / 64] & ~0UL >> (64 - min_size(end - at, 64)) << at % 64)
			return false;
	return true;
}

/* A bit for each page of the run that lies in a kernel page with no block in use. */
static unsigned int free_pages_of(struct run *run)
{
	const struct size_class *shape = &size_classes[run->class];
	size_t unit = PAGES(os_page_size);
	unsigned int pages = 0;

	for (size_t page = -(size_t)run->page % unit; page + unit <= run->pages; page += unit) {
		size_t first = page * PAGE_BYTES / shape->size;
		size_t last = ((page + unit) * PAGE_BYTES - 1) / shape->size;

		if (blocks_are_free(run_bitmap(run), first, min_size(last + 1, shape->blocks)))
			pages |= ((1U << unit) - 1) << page;
	}
	return pages;
}

static void discard_pages_of(struct run *run, unsigned int pages, struct effort *effort)
{
	while (pages) {
		size_t first = __builtin_ctz(pages), count = __builtin_ctz(~(pages >> first));

		release_to_kernel(chunk_of(run), run->page + first, count, false);
		effort_spend(effort, count);
		pages &= ~0U << (first + count);
	}
}

/* Blocks may have been freed into it meanwhile. */
static void bring_back(struct held_bin *held, struct run *run, unsigned int discarded)
{
	set_hollow(held->bin, run, run->hollow | discarded);
	if (run->free_blocks < size_classes[run->class].blocks && free_pages_of(run) == run->hollow)
		move_to_shelf(held->bin, run, SHELF_HOLLOW);
	else
		reshelve(held, run);
}

/* Called with the bin's lock, and drops it. Returns the pages given back. */
static size_t hollow_batch(struct held_bin *held, struct effort *effort)
{
	struct bin *bin = held->bin;
	struct run *away[RUNS_AWAY], *run;
	unsigned int pages[RUNS_AWAY];
	size_t count = 0, total = 0;

	for (int i = 0; i < RUNS_LOOKED_AT && count < RUNS_AWAY && bin->to_hollow; i++) {
		run = shelf_first(bin, SHELF_SPARSE);
		WRITE_ONCE(bin->to_hollow, run ? bin->to_hollow - 1 : 0);
		if (!run)
			break;
		bin->sparse_at_look = less(bin->sparse_at_look, 1);
		pages[count] = free_pages_of(run) & ~run->hollow;
		move_to_shelf(bin, run, pages[count] ? SHELF_AWAY : SHELF_HOLLOW);
		if (pages[count])
			away[count++] = run;
	}
	unlock(&bin->lock, RANK_BIN);
	effort_spend(effort, RUNS_LOOKED_AT / LOOKS_PER_PAGE);
	for (size_t i = 0; i < count; i++) {
		discard_pages_of(away[i], pages[i], effort);
		total += __builtin_popcount(pages[i]);
	}
	bin_lock(bin, true);
	for (size_t i = 0; i < count; i++)
		bring_back(held, away[i], pages[i]);
	bin_unlock(held);
	return total;
}

/* Large classes first, since they give the most for each system call. */
size_t hollow_chosen(struct arena *arena, struct effort *effort)
{
	size_t total = 0;

	for (unsigned int class = NR_CLASSES - 1; class; class --) {
		struct held_bin held = bin_to_hold(arena, class);

		while (READ_ONCE(held.bin->to_hollow) && effort_left(effort) &&
		       bin_lock(held.bin, false))
			total += hollow_batch(&held, effort);
	}
	return total;
}
