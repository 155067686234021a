// SPDX-License-Identifier: MIT
/* glibc's tuning and inspection calls. Huge blocks play the part of its "mmapped" ones. */
#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

#include "api/init.h"
#include "arena/reserve.h"
#include "control/housekeeping.h"
#include "options/parser.h"
#include "stats/self.h"

/* Free pages are scattered, so there is no top of the heap at which to leave @pad. */
__export int malloc_trim(size_t pad __maybe_unused)
{
	ensure_initialized();
	return housekeeping_trim_is_worthwhile() && pcmalloc_trim();
}

/* The parameters that are not named here only tune glibc's speed. It accepts unknown ones too. */
__export int mallopt(int parameter, int value)
{
	struct option_setting arenas = { .info = option_find(span_of("arenas")) };

	ensure_initialized();
	arenas.value = min_size(value, arenas.info->max);
	if (parameter == M_ARENA_MAX && value > 0)
		option_store(&options, &arenas);
	reserve_configure(parameter, value);
	return parameter != M_PERTURB || !value;
}

static struct mallinfo2 summarize(struct snapshot *snapshot)
{
	const struct pcmalloc_stats *totals = &snapshot->totals;
	struct mallinfo2 info = { 0 };

	ensure_initialized();
	stats_take(snapshot, false);
	info.hblks = snapshot->huge_blocks;
	info.hblkhd = snapshot->huge_bytes;
	info.uordblks = totals->allocated - snapshot->huge_bytes;
	info.smblks = snapshot->cached_blocks;
	info.fsmblks = totals->cached;
	info.keepcost = totals->dirty + totals->lazy;
	info.fordblks = totals->cached + totals->fragmented + info.keepcost;
	info.ordblks = snapshot->free_runs;
	info.arena = info.uordblks + info.fordblks;
	return info;
}

__export struct mallinfo2 mallinfo2(void)
{
	return summarize(&(struct snapshot){ 0 });
}

static int saturated(size_t value)
{
	return (int)min_size(value, INT_MAX);
}

__export struct mallinfo mallinfo(void)
{
	struct mallinfo2 info = mallinfo2();

	return (struct mallinfo){
		.arena = saturated(info.arena),
		.ordblks = saturated(info.ordblks),
		.smblks = saturated(info.smblks),
		.hblks = saturated(info.hblks),
		.hblkhd = saturated(info.hblkhd),
		.fsmblks = saturated(info.fsmblks),
		.uordblks = saturated(info.uordblks),
		.fordblks = saturated(info.fordblks),
		.keepcost = saturated(info.keepcost),
	};
}

/* Those elements of glibc's format for which there is a true figure. */
__export int malloc_info(int flags, FILE *stream)
{
	struct snapshot snapshot = { 0 };
	struct mallinfo2 info;
	int cancel_state;

	/* The manual says -1, but glibc returns the errno. */
	if (flags)
		return EINVAL;
	ensure_initialized();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	snapshot.details = stats_alloc_details();
	info = summarize(&snapshot);
	fputs("<malloc version=\"1\">\n", stream);
	for (size_t i = 0; snapshot.details && i < snapshot.details->count[DETAIL_ARENAS]; i++) {
		const u64 *row = snapshot.details->rows[DETAIL_ARENAS][i];

		fprintf(stream,
			"<heap nr=\"%zu\">\n<system type=\"current\" size=\"%zu\"/>\n</heap>\n", i,
			row[ARENA_COLUMN_ACTIVE] + row[ARENA_COLUMN_DIRTY] +
				row[ARENA_COLUMN_LAZY]);
	}
	stats_free_details(snapshot.details);
	fprintf(stream,
		"<total type=\"fast\" count=\"%zu\" size=\"%zu\"/>\n"
		"<total type=\"rest\" count=\"%zu\" size=\"%zu\"/>\n"
		"<total type=\"mmap\" count=\"%zu\" size=\"%zu\"/>\n"
		"<system type=\"current\" size=\"%zu\"/>\n"
		"<aspace type=\"total\" size=\"%zu\"/>\n"
		"</malloc>\n",
		info.smblks, info.fsmblks, info.ordblks, info.fordblks - info.fsmblks, info.hblks,
		info.hblkhd, info.arena,
		snapshot.totals.mapped - min_size(info.hblkhd, snapshot.totals.mapped));
	pthread_setcancelstate(cancel_state, NULL);
	return 0;
}

static void write_to_stream(void *stream, const char *text)
{
	fputs(text, stream);
}

/*
 * Through the stream, which programs replace in order to capture this. Like glibc's, it lives
 * under the strictest filter.
 */
__export void malloc_stats(void)
{
	pcmalloc_stats_print(write_to_stream, stderr,
			     PCMALLOC_STATS_ARENAS | PCMALLOC_STATS_ESTIMATE);
}
