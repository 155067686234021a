// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "../target/processes.h"
#include "footprint.h"
#include "mappings.h"
#include "stats/pagemap.h"

#define PAGEMAP_ENTRY_EXCLUSIVE (1UL << 56)

bool footprint_read(pid_t thread, u64 heap, struct footprint *footprint)
{
	FILE *status = process_open(thread, "status");
	char line[256];

	*footprint = (struct footprint){ 0 };
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status)) {
		add_proc_field(line, "RssAnon:", &footprint->anonymous);
		add_proc_field(line, "RssFile:", &footprint->files);
		add_proc_field(line, "RssShmem:", &footprint->shared);
		add_proc_field(line, "VmLck:", &footprint->locked);
		add_proc_field(line, "VmSwap:", &footprint->swapped);
	}
	fclose(status);
	footprint->rss = footprint_not_heap(footprint);
	/* Only a heap that the program has put on a file is not anonymous. */
	deduct(&footprint->files, deduct(&footprint->shared, deduct(&footprint->anonymous, heap)));
	errno = ESRCH;
	return footprint->rss;
}

struct sharing {
	const struct heap_range *next, *end; /* by address */
	FILE *pagemap;
	u64 charged_to_others;
};

static u64 count_shared(FILE *pagemap, u64 start, u64 end)
{
	u64 entries[1024], page = getpagesize(), bytes = 0;

	while (start < end) {
		size_t wanted = min_size((end - start) / page, ARRAY_SIZE(entries));
		ssize_t got = pread(fileno(pagemap), entries, wanted * sizeof(u64),
				    (off_t)(start / page * sizeof(u64)));

		if (got < (ssize_t)sizeof(u64))
			break;
		for (size_t i = 0; i < got / sizeof(u64); i++, start += page)
			if ((entries[i] & PAGEMAP_ENTRY_PRESENT) &&
			    !(entries[i] & PAGEMAP_ENTRY_EXCLUSIVE))
				bytes += page;
	}
	return bytes;
}

/*
 * The kernel gives PSS only by mapping, and merges the heap's mappings with like neighbours. There
 * the heap's shared pages are counted, and taken to be shared as widely as the mapping's others.
 */
static void add_mapping(struct sharing *sharing, const struct vma *mapping)
{
	u64 shared = 0;

	while (sharing->next < sharing->end &&
	       sharing->next->start + sharing->next->size <= mapping->start)
		sharing->next++;
	if (!mapping->shared)
		return;
	for (const struct heap_range *range = sharing->next;
	     range < sharing->end && range->start < mapping->end; range++) {
		u64 start = max_size(range->start, mapping->start);
		u64 end = min_size(range->start + range->size, mapping->end);

		if (start == mapping->start && end == mapping->end)
			shared = mapping->shared;
		else if (!range->lazy)
			shared += count_shared(sharing->pagemap, start, end);
	}
	sharing->charged_to_others +=
		(u64)((double)sub_or_zero(mapping->rss, mapping->pss) *
		      (double)min_size(shared, mapping->shared) / (double)mapping->shared);
}

bool footprint_charged_to_others(const struct target *target, const struct heap_ranges *ranges,
				 u64 *bytes)
{
	struct sharing sharing = { 0 };
	struct vmas vmas;
	bool known;

	*bytes = 0;
	if (!ranges->count)
		return true;
	sharing.next = ranges->list;
	sharing.end = ranges->list + ranges->count;
	sharing.pagemap = process_open(target->thread, "pagemap");
	if (!sharing.pagemap)
		return false;
	known = vmas_read(target, &vmas);
	for (size_t i = 0; i < vmas.count; i++)
		add_mapping(&sharing, &vmas.list[i]);
	vmas_free(&vmas);
	fclose(sharing.pagemap);
	*bytes = sharing.charged_to_others;
	return known;
}
