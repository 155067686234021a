// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "../stats/outside.h"
#include "../stats/readings.h"
#include "account.h"

/* Kept pages and caches move by this much in a process that is not growing. */
#define GROWTH_MIN ((int64_t)(4 * MiB))
/* A part gets a row of its own if it changed by this fraction of the whole. */
#define ROW_DIVISOR 50
#define PROCESSES_LISTED 5

struct survey {
	u64 rss;
	struct pcmalloc_stats totals;
	struct explicit_heap *heaps;
	size_t heap_count;
	struct outside_mappings outside;
};

struct row {
	int64_t bytes;
	char *text;
};

struct rows {
	struct row *list;
	size_t count;
};

void account_survey(struct origin *origin, struct target *target)
{
	struct readings readings = { 0 };

	readings_take(&readings, target, 1, READINGS_DETAILS);
	if (readings.count && !readings.list->unknown[GAUGE_RESIDENT] &&
	    !readings.list->unknown[GAUGE_ALLOCATED]) {
		const struct reading *reading = readings.list;
		const struct details *details = reading->snapshot.details;
		struct survey *survey = zeroed_array(1, sizeof(*survey));

		survey->rss = reading->footprint.rss;
		survey->totals = reading->snapshot.totals;
		for (size_t i = 0; i < details->explicit_heap_count; i++)
			*append(survey->heaps, survey->heap_count) = details->explicit_heaps[i];
		survey->outside = outside_list(target, &reading->ranges);
		*(origin->first_survey ? &origin->last_survey : &origin->first_survey) = survey;
	}
	/* A round without targets frees the last. */
	readings_take(&readings, NULL, 0, 0);
}

static void add_row(struct rows *rows, int64_t bytes, char *text)
{
	*append(rows->list, rows->count) = (struct row){ bytes, text };
}

static int64_t gain(u64 before, u64 after)
{
	return (int64_t)(after - before);
}

static u64 in_heap(const struct survey *survey, u64 arena)
{
	for (size_t i = 0; i < survey->heap_count; i++)
		if (survey->heaps[i].arena == arena)
			return survey->heaps[i].allocated;
	return 0;
}

static u64 in_explicit_heaps(const struct survey *survey)
{
	u64 bytes = 0;

	for (size_t i = 0; i < survey->heap_count; i++)
		bytes += survey->heaps[i].allocated;
	return bytes;
}

static char *describe_heaps(const struct survey *first, const struct survey *last)
{
	int64_t most = 0;
	u64 arena = 0;

	for (const struct explicit_heap *heap = last->heaps; heap < last->heaps + last->heap_count;
	     heap++) {
		int64_t gained = gain(in_heap(first, heap->arena), heap->allocated);

		if (gained > most) {
			most = gained;
			arena = heap->arena;
		}
	}
	if (!most)
		return format("in explicit heaps");
	return format("in explicit heaps, which are not sampled: %s in the heap with arena %lu",
		      format_size(most).text, arena);
}

static u64 free_bytes(const struct pcmalloc_stats *totals)
{
	return totals->cached + totals->fragmented + totals->dirty + totals->lazy_held +
	       totals->padding;
}

static u64 absent_bytes(const struct pcmalloc_stats *totals)
{
	return totals->nonresident - totals->lazy_reclaimed;
}

static void add_heap_rows(struct rows *rows, const struct origin *origin)
{
	const struct survey *first = origin->first_survey, *last = origin->last_survey;
	const struct pcmalloc_stats *before = &first->totals, *after = &last->totals;
	int64_t in_heaps = gain(in_explicit_heaps(first), in_explicit_heaps(last));

	add_row(rows, gain(before->allocated, after->allocated) - in_heaps,
		format("in blocks from malloc"));
	add_row(rows, in_heaps, describe_heaps(first, last));
	add_row(rows, gain(free_bytes(before), free_bytes(after)),
		format("in free memory of the heap; see 'pcmalloc stats %d'", origin->pid));
	add_row(rows, gain(before->metadata, after->metadata),
		format("in the allocator's own records"));
	add_row(rows, -gain(absent_bytes(before), absent_bytes(after)),
		format("%s", gain(absent_bytes(before), absent_bytes(after)) > 0 ?
				     "for pages of the heap that are unwritten or swapped out" :
				     "in pages of older blocks, first written or swapped in"));
}

/* Mappings merge, split and grow, so the earlier bytes of a range are those of what it overlaps. */
static int64_t gain_of(const struct outside_mapping *mapping,
		       const struct outside_mappings *earlier, size_t *next)
{
	double before = 0;

	while (*next < earlier->count && earlier->list[*next].end <= mapping->start)
		++*next;
	for (size_t i = *next; i < earlier->count && earlier->list[i].start < mapping->end; i++) {
		const struct outside_mapping *old = &earlier->list[i];
		u64 overlap = sub_or_zero(min_size(old->end, mapping->end),
					  max_size(old->start, mapping->start));

		before +=
			(double)old->bytes * (double)overlap / (double)(old->end - old->start ?: 1);
	}
	return gain((u64)before, mapping->bytes);
}

static void add_outside_row(struct rows *rows, const struct origin *origin, enum outside_kind kind)
{
	const struct outside_mappings *before = &origin->first_survey->outside;
	const struct outside_mappings *after = &origin->last_survey->outside;
	const struct outside_mapping *grower = NULL;
	int64_t bytes = 0, most = 0;
	size_t next = 0;

	for (size_t i = 0; i < before->count; i++)
		bytes -= before->list[i].kind == kind ? (int64_t)before->list[i].bytes : 0;
	for (size_t i = 0; i < after->count; i++) {
		const struct outside_mapping *mapping = &after->list[i];
		int64_t gained = gain_of(mapping, before, &next);

		if (mapping->kind != kind)
			continue;
		bytes += (int64_t)mapping->bytes;
		if (gained > most) {
			most = gained;
			grower = mapping;
		}
	}
	add_row(rows, bytes,
		bytes > 0 && grower ?
			format("in %ss, not from malloc: %s in %s at %#lx", outside_noun(kind),
			       format_size(most).text, *grower->name ? grower->name : "the one",
			       grower->start) :
			format("in %ss, not from malloc", outside_noun(kind)));
}

/* Dumps have the RSS and the samples, and nothing else. */
static void add_dump_rows(struct rows *rows, const struct profile *profile,
			  const struct origin *origin, int64_t growth)
{
	int64_t sampled = 0;

	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];

		for (const struct share *share = sample->shares;
		     share < sample->shares + sample->share_count; share++)
			if (share->origin == origin)
				sampled += share_at(share, origin->snapshot_count - 1).bytes -
					   share_at(share, origin->first_snapshot).bytes;
	}
	add_row(rows, sampled, format("in sampled blocks"));
	add_row(rows, growth - sampled,
		format("%s",
		       growth > sampled ?
			       "in free memory, in explicit heaps or not from malloc; --growth on the running process tells which" :
			       "for blocks that are unwritten, or took the place of older ones"));
}

static u64 first_rss(const struct origin *origin)
{
	return origin->last_survey ? origin->first_survey->rss :
				     origin->moments[origin->first_snapshot].resident;
}

static int64_t growth_of(const struct profile *profile, const struct origin *origin)
{
	int64_t growth;

	if (profile->kind != PROFILE_GROWTH || origin->dropped || !origin->snapshot_count ||
	    !first_rss(origin))
		return 0;
	/* No process has this much, but a dump may say anything. */
	growth = (int64_t)min_size(
		sub_or_zero(origin->last_survey ? origin->last_survey->rss : origin->resident,
			    first_rss(origin)),
		1UL << 52);
	return growth >= GROWTH_MIN ? growth : 0;
}

int64_t account_growth(const struct profile *profile)
{
	int64_t sum = 0;

	for (const struct origin *origin = profile->origins; origin; origin = origin->older)
		sum += growth_of(profile, origin);
	return sum;
}

static int by_bytes(const void *a, const void *b)
{
	return compare(((const struct row *)b)->bytes, ((const struct row *)a)->bytes);
}

static void print_row(int64_t bytes, const char *text, FILE *out)
{
	char *amount = format("%c%s", bytes < 0 ? '-' : '+', format_size(imaxabs(bytes)).text);

	fprintf(out, "%12s  %s\n", amount, text);
	free(amount);
}

static char *describe_process(const struct profile *profile, const struct origin *origin)
{
	int64_t growth = growth_of(profile, origin), rest = growth;
	struct rows rows = { 0 };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		fail(EXIT_FAILURE, "out of memory");
	if (origin->last_survey) {
		add_heap_rows(&rows, origin);
		for (enum outside_kind kind = 0; kind < OUTSIDE_KINDS; kind++)
			add_outside_row(&rows, origin, kind);
	} else {
		add_dump_rows(&rows, profile, origin, growth);
	}
	qsort(rows.list, rows.count, sizeof(*rows.list), by_bytes);
	fprintf(out, "\nThe RSS of %s grew from %s to %s:\n", origin->label,
		format_size((int64_t)first_rss(origin)).text,
		format_size((int64_t)(first_rss(origin) + growth)).text);
	for (const struct row *row = rows.list; row < rows.list + rows.count; row++) {
		if (imaxabs(row->bytes) >= growth / ROW_DIVISOR) {
			print_row(row->bytes, row->text, out);
			rest -= row->bytes;
		}
		free(row->text);
	}
	if (imaxabs(rest) >= growth / ROW_DIVISOR)
		print_row(rest, "in smaller parts, or while the figures were read", out);
	free(rows.list);
	fclose(out);
	return text;
}

void account_print(const struct profile *profile, FILE *out)
{
	struct rows processes = { 0 };
	int64_t rest = 0;

	for (const struct origin *origin = profile->origins; origin; origin = origin->older)
		if (growth_of(profile, origin))
			add_row(&processes, growth_of(profile, origin),
				describe_process(profile, origin));
	if (processes.count)
		qsort(processes.list, processes.count, sizeof(*processes.list), by_bytes);
	for (size_t i = 0; i < processes.count; i++) {
		if (i < PROCESSES_LISTED)
			fputs(processes.list[i].text, out);
		else
			rest += processes.list[i].bytes;
		free(processes.list[i].text);
	}
	if (rest)
		fprintf(out, "\nThe RSS of %zu more grew by %s in all.\n",
			processes.count - PROCESSES_LISTED, format_size(rest).text);
	free(processes.list);
}
