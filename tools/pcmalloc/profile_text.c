// SPDX-License-Identifier: MIT
/* The live bytes of a profile as text: folded stacks for flame graphs, or a report to read. */
#include <ctype.h>

#include "profile.h"

#define REPORT_STACKS 10
#define REPORT_DEPTH 12

/* Names come from the target's files: they may neither end a line nor steer a terminal. */
static void put_name(const char *name, FILE *out)
{
	for (; *name; name++)
		fputc(iscntrl((unsigned char)*name) || *name == ';' ? '?' : *name, out);
}

static void put_folded_stack(const struct profile *profile, const struct sample *sample, FILE *out)
{
	if (!sample->depth)
		fputs("[unknown]", out);
	for (size_t i = sample->depth; i--;) {
		const struct location *location = profile_location(profile, sample->addresses[i]);

		for (size_t j = location->frame_count; j--;) {
			put_name(location->frames[j].function, out);
			if (i || j)
				fputc(';', out);
		}
	}
}

void profile_write_folded(const struct profile *profile, FILE *out)
{
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct sample *sample = &profile->samples[i];

		if (!sample->live.bytes)
			continue;
		put_folded_stack(profile, sample, out);
		fprintf(out, " %ld\n", sample->live.bytes);
	}
}

static void put_location(const struct location *location, FILE *out)
{
	for (size_t i = 0; i < location->frame_count; i++) {
		const struct frame *frame = &location->frames[i];

		fputs("    ", out);
		put_name(frame->function, out);
		if (frame->file) {
			fputs("  ", out);
			put_name(frame->file, out);
			fprintf(out, ":%d", frame->line);
		}
		fputc('\n', out);
	}
}

void profile_write_text(const struct profile *profile, FILE *out)
{
	struct profile_counts live = { 0 }, allocated = { 0 };

	for (size_t i = 0; i < profile->sample_count; i++) {
		profile_counts_add(&live, profile->samples[i].live);
		profile_counts_add(&allocated, profile->samples[i].allocated);
	}
	fprintf(out, "Of about %.1f MiB allocated, %.1f MiB in %ld blocks are still in use.\n",
		(double)allocated.bytes / MiB, (double)live.bytes / MiB, live.objects);
	for (size_t i = 0; i < min_size(profile->sample_count, REPORT_STACKS); i++) {
		const struct sample *sample = &profile->samples[i];

		if (!sample->live.bytes)
			break;
		fprintf(out, "\n%.1f MiB (%.0f%%) in %ld blocks\n",
			(double)sample->live.bytes / MiB, 100.0 * sample->live.bytes / live.bytes,
			sample->live.objects);
		for (size_t j = 0; j < min_size(sample->depth, REPORT_DEPTH); j++)
			put_location(profile_location(profile, sample->addresses[j]), out);
		if (sample->depth > REPORT_DEPTH)
			fputs("    ...\n", out);
	}
}
