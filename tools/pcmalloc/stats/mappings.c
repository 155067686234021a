// SPDX-License-Identifier: MIT
#include <elf.h>

#include "../commands.h"
#include "../target/processes.h"
#include "../target/target_core.h"
#include "mappings.h"

/* A core records no residency, so about this many of its pages are read to see if they are zero. */
#define CORE_PAGES_SAMPLED 16384
#define CORE_PAGE_BYTES 4096

void add_proc_field(const char *line, const char *key, u64 *bytes)
{
	size_t length = strlen(key);

	if (!strncmp(line, key, length))
		*bytes += strtoul(line + length, NULL, 10) * KiB;
}

static bool read_smaps(pid_t thread, struct vmas *vmas)
{
	FILE *smaps = process_open(thread, "smaps");
	struct vma *vma = NULL;
	char *line = NULL;
	size_t capacity;

	if (!smaps)
		return false;
	while (getline(&line, &capacity, smaps) > 0) {
		struct vma next = { 0 };
		char access[5];
		int name_at = 0;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%lx-%lx %4s %*s %*s %*s %n", &next.start, &next.end, access,
			   &name_at) == 3 &&
		    name_at) {
			next.accessible = strncmp(access, "---", 3);
			next.name = format("%s", line + name_at);
			vma = append(vmas->list, vmas->count);
			*vma = next;
		} else if (vma) {
			add_proc_field(line, "Rss:", &vma->rss);
			add_proc_field(line, "Pss:", &vma->pss);
			add_proc_field(line, "Shared_Clean:", &vma->shared);
			add_proc_field(line, "Shared_Dirty:", &vma->shared);
		}
	}
	free(line);
	fclose(smaps);
	return true;
}

/* Reads one page in each @stride bytes, at an offset that varies, so that no pattern hides. */
static u64 estimate_written(const struct core *core, const struct core_segment *segment, u64 stride)
{
	static const char zeroes[CORE_PAGE_BYTES];
	char page[CORE_PAGE_BYTES];
	unsigned int seed = 1;
	u64 written = 0;

	for (u64 at = 0; at < segment->stored; at += stride) {
		u64 span = min_size(stride, segment->stored - at);
		u64 offset = round_down((u64)rand_r(&seed) * sizeof(page) % span, sizeof(page));

		if (core_read(core, segment->start + at + offset, page, sizeof(page)) &&
		    memcmp(page, zeroes, sizeof(page)) != 0)
			written += span;
	}
	return written;
}

static void read_core_segments(const struct core *core, struct vmas *vmas)
{
	u64 stride = CORE_PAGE_BYTES;
	size_t file = 0;

	for (size_t i = 0; i < core->segment_count; i++)
		stride += core->segments[i].stored / CORE_PAGES_SAMPLED;
	stride = round_down(stride, CORE_PAGE_BYTES);
	for (size_t i = 0; i < core->segment_count; i++) {
		const struct core_segment *segment = &core->segments[i];
		bool has_file;

		while (file < core->file_count && core->files[file].start < segment->start)
			file++;
		has_file = file < core->file_count && core->files[file].start == segment->start;
		*append(vmas->list, vmas->count) = (struct vma){
			.start = segment->start,
			.end = segment->end,
			.rss = segment->access & PF_W ? estimate_written(core, segment, stride) : 0,
			.accessible = segment->access,
			.name = format("%s", has_file ? core->files[file].path : ""),
		};
	}
}

bool vmas_read(const struct target *target, struct vmas *vmas)
{
	*vmas = (struct vmas){ 0 };
	if (target_is_process(target))
		return read_smaps(target->thread, vmas);
	read_core_segments(target_core(target), vmas);
	return true;
}

void vmas_free(struct vmas *vmas)
{
	while (vmas->count)
		free(vmas->list[--vmas->count].name);
	free(vmas->list);
}
