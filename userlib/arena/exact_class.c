// SPDX-License-Identifier: MIT
#include "arena/exact_class.h"
#include "arena/size_class.h"

/* Rounding by less than this share is left alone. With the tails of runs, that wastes under 6%. */
#define WASTE_SHARE 32
/* Above this, a medium block's rounding and its page of colour are under 6% too. */
#define EXACT_MAX (160 * KiB)
/* The lead that a size needs over all other wasteful ones. Few of a random mix ever get it. */
#define VOTES_TO_WIN 4

size_t exact_class_voted_at;

static struct lock vote_lock;
static unsigned int next_class = NR_CLASSES;

void exact_classes_enable(void)
{
	next_class = NR_FIXED_CLASSES;
}

/* The size of the class that @size deserves, or 0 if it is served well enough. */
static size_t better_size(size_t size)
{
	size_t better = round_up(size, 16), taken;

	if (size <= SMALL_MAX) {
		taken = class_size(size_to_class(size));
	} else if (size > EXACT_MAX || exact_class(size)) {
		return 0;
	} else {
		taken = (large_length(size) + 1) * PAGE_BYTES;
		/* An odd number of lines puts each block of a run in another set of the CPU's cache. */
		better = round_up(size, CACHE_LINE) | CACHE_LINE;
	}
	return taken > better && taken - size > size / WASTE_SHARE ? better : 0;
}

/*
 * A small class takes only the requests that round to its own size. One that is aligned has been
 * rounded to a multiple of the alignment first, so the class's blocks are aligned for it too.
 */
static void add_class(size_t size, size_t better)
{
	unsigned int class = next_class++;

	size_class_define(class, better);
	if (size > SMALL_MAX) {
		store_release(class_by_pages[size_to_pages(size)].exact, class);
		return;
	}
	store_release(class_by_eighths[better / 8], class);
	store_release(class_by_eighths[better / 8 - 1], class);
}

/* Boyer and Moore's majority vote. */
void exact_class_vote(size_t size)
{
	static size_t candidate, lead;
	size_t peak = READ_ONCE(demand.peak), better;
	bool grown = peak > READ_ONCE(exact_class_voted_at);

	WRITE_ONCE(exact_class_voted_at, peak);
	if (!grown || !trylock(&vote_lock, RANK_VOTE))
		return;
	better = next_class < NR_CLASSES ? better_size(size) : 0;
	if (better) {
		candidate = lead ? candidate : better;
		lead += better == candidate ? 1 : -1;
	}
	if (better && lead >= VOTES_TO_WIN) {
		lead = 0;
		add_class(size, better);
	}
	unlock(&vote_lock, RANK_VOTE);
}
