// SPDX-License-Identifier: MIT
#include <string.h>

#include "arena/locked_bin.h"
#include "arena/sparse_runs.h"
#include "base/os.h"
#include "options/options.h"
#include "pages/release.h"

/* For one hold of a bin's lock. In the child of a fork, the runs that were away are lost. */
#define RUNS_LOOKED_AT 64
#define RUNS_AWAY 16

/* With "check", free blocks must keep their poison. */
static bool can_purge(unsigned int class)
{
	return size_classes[class].pages > PAGES(os_page_size) && !option(check);
}

size_t sparse_runs_estimate(const struct arena *arena)
{
	size_t pages = 0;

	for_each_class(class) {
		size_t runs = READ_ONCE(arena->bins[class].sparse_runs);

		if (runs && can_purge(class))
			pages += runs * size_classes[class].pages / 2;
	}
	return pages;
}

void sparse_runs_choose(struct arena *arena, bool all)
{
	for_each_class(class) {
		struct locked_bin locked = bin_to_lock(arena, class);
		struct bin *bin = locked.bin;

		/* In the child of a fork, a backlog may wait for a holder that is gone. */
		if (READ_ONCE(bin->backlog) && bin_lock(&locked, false))
			bin_unlock(&locked);
		if (!READ_ONCE(bin->sparse_runs) || !can_purge(class) || !bin_lock(&locked, all))
			continue;
		/* A bin keeps twice what it has drawn on since the last time. */
		bin->to_purge = all ? bin->sparse_runs :
				      sub_or_zero(bin->sparse_at_look, 2UL * bin->drawn_since_look);
		bin->sparse_at_look = bin->sparse_runs;
		bin->drawn_since_look = 0;
		bin_unlock(&locked);
	}
}

/* Counts the kernel pages of @run that have no block in use. With an @effort, discards them too. */
static size_t visit_free_pages(struct run *run, const u64 *bitmap, size_t *effort)
{
	const struct size_class *shape = &size_classes[run->class];
	size_t start = run->page * PAGE_BYTES, total = 0;

	for (size_t block = 0, next; block < shape->blocks; block = next + 1) {
		size_t first = round_up(start + block * shape->size, os_page_size), end, pages;

		for (next = block; next < shape->blocks && bitmap[next / 64] >> next % 64 & 1;)
			next++;
		end = start + (next == shape->blocks ? run_bytes(run) : next * shape->size);
		pages = PAGES(sub_or_zero(round_down(end, os_page_size), first));
		total += pages;
		if (!pages || !effort)
			continue;
		release_to_kernel(chunk_of(run), PAGES(first), pages, false);
		*effort = sub_or_zero(*effort, pages + EFFORT_PER_SYSCALL);
	}
	return total;
}

/* Blocks may have been freed into it meanwhile. */
static void bring_back(struct locked_bin *locked, struct run *run, size_t discarded)
{
	set_discarded(locked->bin, run, discarded);
	if (run->free_blocks < size_classes[run->class].blocks &&
	    visit_free_pages(run, run->bitmap, NULL) == discarded)
		move_to_list(locked, run, LIST_PURGED);
	else
		relist(locked, run);
}

/* Called with the bin's lock, and drops it. Returns the pages given back. */
static size_t purge_batch(struct locked_bin *locked, size_t *effort)
{
	struct bin *bin = locked->bin;
	struct {
		struct run *run;
		size_t pages;
		u64 bitmap[RUN_INLINE_BITS / 64];
	} away[RUNS_AWAY];
	size_t count = 0, total = 0;

	for (int i = 0; i < RUNS_LOOKED_AT && count < RUNS_AWAY && bin->to_purge; i++) {
		struct run *run = first_run(locked, LIST_SPARSE, ~0UL);
		size_t gain;

		WRITE_ONCE(bin->to_purge, run ? bin->to_purge - 1 : 0);
		if (!run)
			break;
		bin->sparse_at_look = sub_or_zero(bin->sparse_at_look, 1);
		gain = sub_or_zero(visit_free_pages(run, run->bitmap, NULL), run->discarded);
		move_to_list(locked, run, gain ? LIST_AWAY : LIST_PURGED);
		total += gain;
		away[count].run = run;
		memcpy(away[count].bitmap, run->bitmap, sizeof(run->bitmap));
		count += !!gain;
	}
	bin_unlock(locked);
	*effort = sub_or_zero(*effort, EFFORT_PER_SYSCALL);
	for (size_t i = 0; i < count; i++)
		away[i].pages = visit_free_pages(away[i].run, away[i].bitmap, effort);
	bin_lock(locked, true);
	for (size_t i = 0; i < count; i++)
		bring_back(locked, away[i].run, away[i].pages);
	bin_unlock(locked);
	return total;
}

/* Large classes first, since they give the most for each system call. */
size_t sparse_runs_purge(struct arena *arena, size_t *effort)
{
	size_t total = 0;

	for (unsigned int class = NR_CLASSES - 1; class; class --) {
		struct locked_bin locked = bin_to_lock(arena, class);

		while (READ_ONCE(locked.bin->to_purge) && *effort && bin_lock(&locked, false))
			total += purge_batch(&locked, effort);
	}
	return total;
}
