// SPDX-License-Identifier: MIT
/* Writes a profile in the format of the library's dumps. */
#include "formats.h"
#include "profile/dump_format.h"

/* A merged profile's files get addresses that no process has, so that none overlap. */
#define MERGED_BASE (1UL << 60)
#define MERGED_SPACING (1UL << 40)

struct dump_counts {
	struct profile_counts live, allocated;
};

/* In a difference, a stack may hold more than it allocated, or less than nothing. */
static struct dump_counts counts_of(const struct profile *profile, const struct sample *sample)
{
	struct dump_counts counts = { 0 };

	if (sample->doubt)
		return counts;
	if (profile->kind != PROFILE_CHURN)
		counts.live = profile_counts_read(&sample->live);
	counts.allocated = profile_counts_read(&sample->allocated);
	if (counts.allocated.bytes < counts.live.bytes)
		counts.allocated = counts.live;
	return counts;
}

static void put_counts(const struct dump_counts *counts, FILE *out)
{
	fprintf(out, DUMP_COUNTS, counts->live.objects, counts->live.bytes,
		counts->allocated.objects, counts->allocated.bytes);
}

/* What is added to the addresses of @mapping. */
static u64 shift_of(const struct profile *profile, const struct mapping *mapping)
{
	if (!profile->origins->older)
		return 0;
	return MERGED_BASE + mapping->id * MERGED_SPACING - mapping->base;
}

static void put_stacks(const struct profile *profile, FILE *out)
{
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = profile->samples[i];
		struct dump_counts counts = counts_of(profile, sample);

		if (!counts.allocated.bytes)
			continue;
		put_counts(&counts, out);
		for (size_t j = 0; j < sample->depth; j++) {
			const struct location *location = sample->locations[j];
			const struct mapping *mapping = location_mapping(profile, location);
			u64 base = mapping ? mapping->base + shift_of(profile, mapping) : 0;

			fprintf(out, " %#lx", base + location->offset + 1);
		}
		fputc('\n', out);
	}
}

static int by_start(const void *a, const void *b)
{
	const struct mapping *left = a, *right = b;

	return compare(left->start, right->start);
}

static void put_map(const struct profile *profile, FILE *out)
{
	struct mapping *sorted = resize_array(NULL, profile->mapping_count, sizeof(*sorted));

	for (size_t i = 0; i < profile->mapping_count; i++) {
		u64 shift = shift_of(profile, &profile->mappings[i]);

		sorted[i] = profile->mappings[i];
		sorted[i].start += shift;
		sorted[i].end += shift;
		sorted[i].base += shift;
	}
	qsort(sorted, profile->mapping_count, sizeof(*sorted), by_start);
	for (size_t i = 0; i < profile->mapping_count; i++)
		fprintf(out, DUMP_OBJECT "%s\n", sorted[i].start, sorted[i].base,
			sorted[i].build_id);
	for (size_t i = 0; i < profile->mapping_count; i++)
		fprintf(out, "%lx-%lx r-xp %08lx 00:00 %lu %s\n", sorted[i].start, sorted[i].end,
			sorted[i].offset, sorted[i].inode, sorted[i].path);
	free(sorted);
}

/* A sum, a difference or a gain is no moment in the life of one process. */
static void put_process(const struct profile *profile, FILE *out)
{
	const struct origin *origin = profile->origins;

	if (profile->kind == PROFILE_IN_USE && !origin->older)
		fprintf(out, DUMP_PROCESS "\n", origin->pid, origin->resident,
			origin->time_of_day_ms, origin->session);
	else
		fprintf(out, DUMP_PROCESS "\n", 0, 0UL, 0UL, 0UL);
}

void profile_write_dump(const struct profile *profile, FILE *out)
{
	struct dump_counts total = { 0 };

	for (size_t i = 0; i < profile->sample_count; i++) {
		struct dump_counts counts = counts_of(profile, profile->samples[i]);

		profile_counts_add(&total.live, counts.live);
		profile_counts_add(&total.allocated, counts.allocated);
	}
	fputs(DUMP_TITLE, out);
	put_counts(&total, out);
	fputs(DUMP_KIND "\n", out);
	put_stacks(profile, out);
	fputs("\n" DUMP_MAP "\n", out);
	put_process(profile, out);
	put_map(profile, out);
	fputs(DUMP_END "\n", out);
}
