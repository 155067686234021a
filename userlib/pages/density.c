// SPDX-License-Identifier: MIT
#include "base/lock.h"
#include "base/os.h"
#include "pages/density.h"
#include "pages/retention.h"
#include "pages/zeroing.h"

/* Samples of a kind. Short blocks get one for each SAMPLE_SPACING: two huge pages' worth in all. */
#define WINDOW 16
#define SAMPLE_SPACING (2 * STEP_PAGES / WINDOW)
#define PROBED_PAGES 4

struct sample {
	const char *start; /* NULL once the result is final */
	size_t pages;
	size_t weight; /* the pages that it stands for */
	u8 written; /* of PROBED_PAGES */
	bool touched;
};

static struct history {
	struct sample samples[WINDOW];
	size_t unsampled; /* fresh pages since the latest sample */
	size_t trust;
	size_t hopeless; /* fresh pages that are too few to outweigh the blank ones, if all written */
	unsigned int next;
	bool stale; /* trust does not reflect the latest sample */
} histories[NR_SAMPLED_KINDS];

/* Nobody waits for it: a sample that is missed only delays huge pages. */
static struct lock density_lock;

/* The words fall on different fields of an array's elements, whatever their size. */
static bool page_is_written(const char *page)
{
	static const u16 offsets[] = { 0, 4, 520, 1036, 1552, 2068, 2584, 3100 };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		if (os_word_is_nonzero(page + offsets[i]))
			return true;
	return false;
}

/* One page in each quarter, at an offset that no regular stride of the program's will match. */
static void probe(struct sample *sample, bool final)
{
	size_t jitter = ((uintptr_t)sample->start * 0x9e3779b97f4a7c15 >> 32) % sample->pages;

	sample->written = 0;
	for (size_t i = 0; i < PROBED_PAGES; i++)
		sample->written += page_is_written(
			sample->start + (i * sample->pages + jitter) / PROBED_PAGES * PAGE_BYTES);
	sample->touched = sample->written || page_is_written(sample->start);
	if (final || sample->written == PROBED_PAGES)
		sample->start = NULL;
}

/* From the newest back, until the blank pages are too many for the rest to make up for. */
static size_t weigh(struct history *history)
{
	size_t written = 0, blank = 0, untouched = 0, all = 0;

	for (size_t i = 0; i < WINDOW; i++)
		all += history->samples[i].weight;
	for (size_t i = 1;
	     i <= WINDOW && retention_trust(all - blank - untouched, blank, untouched); i++) {
		struct sample *sample = &history->samples[(history->next - i) % WINDOW];
		size_t share;

		if (sample->start)
			probe(sample, false);
		share = sample->weight * sample->written / PROBED_PAGES;
		written += share;
		*(sample->touched ? &blank : &untouched) += sample->weight - share;
	}
	history->hopeless = less(min_size(BLANK_SHARE * blank, all), written);
	return retention_trust(written, blank, untouched);
}

/* A vector or a buffer grows because it is full, so its latter half is its own evidence. */
enum density_kind density_of_growth(const char *block, size_t old_size, size_t size)
{
	bool full = size >= STEP_BYTES && size - old_size <= retention_trust(old_size, 0, 0);

	for (size_t i = 1; full && i <= PROBED_PAGES; i++)
		full = !is_blank(block + old_size - i * (old_size / 2 / PROBED_PAGES), PAGE_BYTES);
	return full ? DENSITY_CERTAIN : density_kind(size, 0, false);
}

bool density_predicts(enum density_kind kind, size_t pages)
{
	struct history *history;

	if (kind >= NR_SAMPLED_KINDS)
		return kind == DENSITY_CERTAIN;
	history = &histories[kind];
	if (unlikely(READ_ONCE(history->stale)) && trylock(&density_lock, RANK_DENSITY)) {
		WRITE_ONCE(history->stale, false);
		WRITE_ONCE(history->trust, weigh(history));
		unlock(&density_lock, RANK_DENSITY);
	}
	return READ_ONCE(history->trust) >= max_size(pages, STEP_PAGES);
}

void density_sample(enum density_kind kind, const char *start, size_t pages, size_t fresh)
{
	struct history *history;

	if (kind >= NR_SAMPLED_KINDS)
		return;
	history = &histories[kind];
	fresh += READ_ONCE(history->unsampled);
	WRITE_ONCE(history->unsampled, fresh < SAMPLE_SPACING ? fresh : 0);
	if (fresh < SAMPLE_SPACING || !trylock(&density_lock, RANK_DENSITY))
		return;
	history->samples[history->next++ % WINDOW] =
		(struct sample){ .start = start, .pages = pages, .weight = fresh };
	history->hopeless = less(history->hopeless, fresh);
	WRITE_ONCE(history->stale, !history->hopeless);
	unlock(&density_lock, RANK_DENSITY);
}

void density_settle(const char *start, size_t size)
{
	if (!trylock(&density_lock, RANK_DENSITY))
		return;
	for (size_t i = 0; i < (size_t)NR_SAMPLED_KINDS * WINDOW; i++) {
		struct sample *sample = &histories[i / WINDOW].samples[i % WINDOW];

		if (sample->start && sample->start < start + size &&
		    start < sample->start + sample->pages * PAGE_BYTES) {
			probe(sample, true);
			WRITE_ONCE(histories[i / WINDOW].stale, true);
		}
	}
	unlock(&density_lock, RANK_DENSITY);
}
