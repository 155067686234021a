// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "../target/processes.h"
#include "footprint.h"
#include "stats/pagemap.h"

#define PAGEMAP_ENTRY_EXCLUSIVE (1UL << 56)

/* Adds the value of a line such as "Rss:  12 kB" to @bytes, if it has this @key. */
static void add_field(const char *line, const char *key, u64 *bytes)
{
	size_t length = strlen(key);

	if (!strncmp(line, key, length))
		*bytes += strtoul(line + length, NULL, 10) * KiB;
}

/* Takes up to @wanted from @part, and returns what is still wanted. */
static u64 deduct(u64 *part, u64 wanted)
{
	u64 taken = min_size(*part, wanted);

	*part -= taken;
	return wanted - taken;
}

bool footprint_read(pid_t thread, u64 heap, struct footprint *footprint)
{
	FILE *status = process_open(thread, "status");
	char line[256];

	*footprint = (struct footprint){ 0 };
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status)) {
		add_field(line, "RssAnon:", &footprint->anonymous);
		add_field(line, "RssFile:", &footprint->files);
		add_field(line, "RssShmem:", &footprint->shared);
		add_field(line, "VmSwap:", &footprint->swapped);
	}
	fclose(status);
	footprint->rss = footprint_not_heap(footprint);
	/* Only a heap that the program has put on a file is not anonymous. */
	deduct(&footprint->files, deduct(&footprint->shared, deduct(&footprint->anonymous, heap)));
	errno = ESRCH;
	return footprint->rss;
}

struct mapping {
	u64 start, end;
	u64 rss, pss, shared;
};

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
static void add_mapping(struct sharing *sharing, const struct mapping *mapping)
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
		(u64)((double)less(mapping->rss, mapping->pss) *
		      (double)min_size(shared, mapping->shared) / (double)mapping->shared);
}

static void add_mappings(struct sharing *sharing, FILE *smaps)
{
	struct mapping mapping = { 0 };
	char *line = NULL, *rest;
	size_t capacity;

	while (getline(&line, &capacity, smaps) > 0) {
		u64 start = strtoul(line, &rest, 16);

		if (*rest == '-') {
			add_mapping(sharing, &mapping);
			mapping = (struct mapping){ start, .end = strtoul(rest + 1, NULL, 16) };
		}
		add_field(line, "Rss:", &mapping.rss);
		add_field(line, "Pss:", &mapping.pss);
		add_field(line, "Shared_Clean:", &mapping.shared);
		add_field(line, "Shared_Dirty:", &mapping.shared);
	}
	add_mapping(sharing, &mapping);
	free(line);
}

static int compare_ranges(const void *a, const void *b)
{
	const struct heap_range *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

bool footprint_charged_to_others(pid_t thread, struct heap_ranges *ranges, u64 *bytes)
{
	struct sharing sharing = { 0 };
	FILE *smaps;

	*bytes = 0;
	if (!ranges->count)
		return true;
	qsort(ranges->list, ranges->count, sizeof(*ranges->list), compare_ranges);
	sharing.next = ranges->list;
	sharing.end = ranges->list + ranges->count;
	sharing.pagemap = process_open(thread, "pagemap");
	if (!sharing.pagemap)
		return false;
	smaps = process_open(thread, "smaps");
	if (smaps) {
		add_mappings(&sharing, smaps);
		fclose(smaps);
	}
	fclose(sharing.pagemap);
	*bytes = sharing.charged_to_others;
	return smaps;
}
