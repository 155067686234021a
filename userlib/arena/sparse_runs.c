// SPDX-License-Identifier: MIT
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

static void choose_in_bin(struct locked_bin *locked, bool all)
{
	struct bin *bin = locked->bin;

	/* In the child of a fork, a backlog may wait for a holder that is gone. */
	if (READ_ONCE(bin->backlog) && bin_lock(locked, false))
		bin_unlock_only(locked);
	if (!READ_ONCE(bin->sparse_runs) || !can_purge(locked->class) || !bin_lock(locked, all))
		return;
	/* A bin keeps twice what it has drawn on since the last time. */
	bin->to_purge = all ? bin->sparse_runs :
			      sub_or_zero(bin->sparse_at_look, 2UL * bin->drawn_since_look);
	bin->sparse_at_look = bin->sparse_runs;
	bin->drawn_since_look = 0;
	bin_unlock_only(locked);
}

void sparse_runs_choose(struct arena *arena, bool all)
{
	for_each_class(class) {
		struct locked_bin locked = bin_to_lock(arena, class);

		choose_in_bin(&locked, all);
		if (locked.emptied.first)
			bin_put_back_emptied(&locked);
	}
}

/* A bit for each page of @run whose kernel page has no block in use. A run has under 64 pages. */
static u64 free_pages_of(const struct run *run)
{
	const struct size_class *shape = &size_classes[run->class];
	size_t start = run->page * PAGE_BYTES;
	const u64 *bitmap = run->bitmap;
	u64 found = 0;

	for (size_t block = 0, next; block < shape->blocks; block = next + 1) {
		size_t first = round_up(start + block * shape->size, os_page_size), end, pages;

		for (next = block; next < shape->blocks && bitmap[next / 64] >> next % 64 & 1;)
			next++;
		end = start + (next == shape->blocks ? run_bytes(run) : next * shape->size);
		pages = PAGES(sub_or_zero(round_down(end, os_page_size), first));
		if (pages)
			found |= ((1UL << pages) - 1) << PAGES(first - start);
	}
	return found;
}

static void discard_pages(struct run *run, u64 which, size_t *effort)
{
	while (which) {
		size_t first = __builtin_ctzl(which), pages = __builtin_ctzl(~(which >> first));

		release_to_kernel(chunk_of(run), run->page + first, pages, false);
		*effort = sub_or_zero(*effort, pages + EFFORT_PER_SYSCALL);
		which &= ~0UL << (first + pages);
	}
}

/* Blocks may have been freed into it meanwhile. */
static void bring_back(struct locked_bin *locked, struct run *run, u64 discarded)
{
	set_discarded(locked->bin, run, __builtin_popcountl(discarded));
	if (run->free_blocks < size_classes[run->class].blocks && free_pages_of(run) == discarded)
		move_to_list(locked, run, LIST_PURGED);
	else
		relist(locked, run);
}

/*
 * Called with the bin's lock, and drops it. Returns the pages given back. Not inlined, so that its
 * array is off the stack when the emptied runs are put back.
 */
static __noinline size_t purge_batch(struct locked_bin *locked, size_t *effort)
{
	struct bin *bin = locked->bin;
	struct {
		struct run *run;
		u64 free_pages;
	} away[RUNS_AWAY];
	size_t count = 0, total = 0;

	for (int i = 0; i < RUNS_LOOKED_AT && count < RUNS_AWAY && bin->to_purge; i++) {
		struct run *run = first_run(locked, LIST_SPARSE, ~0UL);
		size_t gain;

		WRITE_ONCE(bin->to_purge, run ? bin->to_purge - 1 : 0);
		if (!run)
			break;
		bin->sparse_at_look = sub_or_zero(bin->sparse_at_look, 1);
		away[count].run = run;
		away[count].free_pages = free_pages_of(run);
		gain = sub_or_zero(__builtin_popcountl(away[count].free_pages), run->discarded);
		move_to_list(locked, run, gain ? LIST_AWAY : LIST_PURGED);
		total += gain;
		count += !!gain;
	}
	bin_unlock_only(locked);
	*effort = sub_or_zero(*effort, EFFORT_PER_SYSCALL);
	for (size_t i = 0; i < count; i++)
		discard_pages(away[i].run, away[i].free_pages, effort);
	bin_lock(locked, true);
	for (size_t i = 0; i < count; i++)
		bring_back(locked, away[i].run, away[i].free_pages);
	bin_unlock_only(locked);
	return total;
}

/* Large classes first, since they give the most for each system call. */
size_t sparse_runs_purge(struct arena *arena, size_t *effort)
{
	size_t total = 0;

	for (unsigned int class = NR_CLASSES - 1; class; class --) {
		struct locked_bin locked = bin_to_lock(arena, class);

		while (READ_ONCE(locked.bin->to_purge) && *effort && bin_lock(&locked, false)) {
			total += purge_batch(&locked, effort);
			bin_put_back_emptied(&locked);
		}
	}
	return total;
}
