// SPDX-License-Identifier: MIT
#include "base/os.h"
#include "pages/density.h"
#include "pages/retention.h"
#include "pages/zeroing.h"

/* One blank page among these is put up with: written data has its zeros too. */
#define PROBED_PAGES 8
/* A sample takes a system call for each, so it stands for at least this much... */
#define WRITTEN_SPAN STEP_PAGES
/* ...and for more if it is blank, since such pages cost the program next to nothing. */
#define BLANK_SPAN (8 * STEP_PAGES)

/* The program may have left it protected. */
static bool page_is_written(const char *address)
{
	const char *page = (const char *)round_down((uintptr_t)address, PAGE_BYTES);

	return os_is_readable(page) && !is_blank(page, PAGE_BYTES);
}

/* A page that was never written reads as zero, and that is as true within a huge page. */
bool density_is_written(const char *start, size_t pages)
{
	static __tls u32 samples;
	size_t probes = min_size(pages, PROBED_PAGES), blank = 0;
	u64 random = (uintptr_t)start + samples++;

	/* One in each equal part, at a place that no stride of the program's will match. */
	for (size_t part = probes; part-- && blank <= probes / PROBED_PAGES;) {
		random = random * 0x9e3779b97f4a7c15 + 1;
		blank += !page_is_written(start + (part * pages + (random >> 32) % pages) / probes *
							  PAGE_BYTES);
	}
	return blank <= probes / PROBED_PAGES;
}

/* A program that lives on kept pages takes no sample, and so makes no system call. */
void density_freed(struct density *all, enum density_kind kind, const char *start, size_t pages)
{
	struct density *density;
	size_t vouched;

	if (kind >= NR_SAMPLED_KINDS)
		return;
	density = &all[kind];
	vouched = READ_ONCE(density->vouched);
	if (pages > vouched && READ_ONCE(density->unsampled) >= STEP_PAGES) {
		bool written = density_is_written(start, pages);

		vouched = max_size(pages, written ? WRITTEN_SPAN : BLANK_SPAN);
		WRITE_ONCE(density->written, written);
		WRITE_ONCE(density->lately_blank, !written);
		WRITE_ONCE(density->unsampled,
			   sub_or_zero(READ_ONCE(density->unsampled), STEP_PAGES));
	}
	WRITE_ONCE(density->vouched, sub_or_zero(vouched, pages));
	if (READ_ONCE(density->written))
		counter_add_racy(density->credit, pages);
}

void density_fade(struct density *all, u64 ticks)
{
	for (int kind = 0; kind < NR_SAMPLED_KINDS; kind++) {
		WRITE_ONCE(all[kind].credit, faded(READ_ONCE(all[kind].credit), ticks));
		if (ticks)
			WRITE_ONCE(all[kind].lately_blank, false);
	}
}
