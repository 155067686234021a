// SPDX-License-Identifier: MIT
/* Reads a profile from a running process or from one of its dumps. Neither is trusted. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "profile.h"

static void add_sample(struct profile *profile, const struct profile_stack *stack,
		       const u64 *return_addresses)
{
	struct sample *sample;

	if (stack->allocated.bytes <= 0)
		return;
	sample = append(profile->samples, profile->sample_count);
	sample->allocated = profile_counts_read(&stack->allocated);
	sample->live = profile_counts_read(&stack->live);
	for (size_t i = 0; i < stack->depth; i++)
		*append(sample->addresses, sample->depth) = return_addresses[i] - 1;
}

/* Takes the executable ranges from the text of /proc/PID/maps. */
static void read_mappings(struct profile *profile, FILE *maps)
{
	char *line = NULL, *file = NULL;
	size_t capacity = 0;
	u64 base = 0;

	while (getline(&line, &capacity, maps) > 0) {
		struct mapping mapping = { 0 };
		char permissions[5] = "";
		int path_at = 0;

		line[strcspn(line, "\r\n")] = '\0';
		if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %n", &mapping.start, &mapping.end,
			   permissions, &mapping.offset, &path_at) != 4 ||
		    !path_at)
			continue;
		if (line[path_at] && (!file || strcmp(file, line + path_at))) {
			free(file);
			file = format_string("%s", line + path_at);
			base = mapping.start - mapping.offset;
		}
		if (permissions[2] != 'x')
			continue;
		mapping.base = line[path_at] ? base : mapping.start;
		mapping.path = format_string("%s", line + path_at);
		*append(profile->mappings, profile->mapping_count) = mapping;
	}
	free(file);
	free(line);
}

static int by_live_bytes(const void *a, const void *b)
{
	const struct sample *left = a, *right = b;

	return (left->live.bytes < right->live.bytes) - (left->live.bytes > right->live.bytes);
}

/* For addresses and for locations, which start with one. */
static int by_address(const void *a, const void *b)
{
	const u64 *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

static void index_locations(struct profile *profile)
{
	const struct mapping *mapping = profile->mappings;
	const struct mapping *no_more = mapping + profile->mapping_count;
	u64 *addresses = NULL;
	size_t count = 0;

	for (size_t i = 0; i < profile->sample_count; i++)
		for (size_t j = 0; j < profile->samples[i].depth; j++)
			*append(addresses, count) = profile->samples[i].addresses[j];
	if (!count)
		return;
	qsort(profile->samples, profile->sample_count, sizeof(struct sample), by_live_bytes);
	qsort(addresses, count, sizeof(u64), by_address);
	for (size_t i = 0; i < count; i++) {
		struct location *location;

		if (i && addresses[i] == addresses[i - 1])
			continue;
		location = append(profile->locations, profile->location_count);
		location->address = addresses[i];
		while (mapping != no_more && mapping->end <= addresses[i])
			mapping++;
		if (mapping != no_more && mapping->start <= addresses[i])
			location->mapping = mapping;
	}
	free(addresses);
}

const struct location *profile_location(const struct profile *profile, u64 address)
{
	return bsearch(&address, profile->locations, profile->location_count,
		       sizeof(struct location), by_address);
}

void profile_read_process(struct profile *profile, const struct target *target)
{
	char *path = format_string("/proc/%d/maps", target->thread);
	FILE *maps = fopen(path, "re");
	struct profile_table table;
	struct profile_stack stack;
	size_t total = 0;

	if (!target_read(target, target->anchor.profile, &table, sizeof(table)))
		target_corrupt(target, "its profile is not mapped");
	if (!maps)
		fail(EXIT_FAILURE, "cannot read %s: %m", path);
	profile->pid = target->thread;
	read_mappings(profile, maps);
	fclose(maps);
	free(path);

	for (u64 at = (uintptr_t)table.newest; at; at = (uintptr_t)stack.older) {
		u64 frames[PROFILE_DEPTH_MAX];

		if (!target_read(target, at, &stack, sizeof(stack)) ||
		    stack.depth > PROFILE_DEPTH_MAX ||
		    !target_read(target, at + sizeof(stack), frames, stack.depth * sizeof(u64)))
			target_corrupt(target, "its profile holds a bad stack");
		/* The slack is for empty stacks, which the library does not count. */
		total += profile_stack_size(stack.depth);
		if (total > PROFILE_STACKS_BYTES_MAX + MiB)
			target_corrupt(target, "its profile has no end");
		add_sample(profile, &stack, frames);
	}
	index_locations(profile);
}

/* "LIVE_OBJECTS: LIVE_BYTES [OBJECTS: BYTES] @ ADDRESS..." */
static bool parse_sample(struct profile *profile, char *line)
{
	struct profile_stack stack = { 0 };
	u64 frames[PROFILE_DEPTH_MAX] = { 0 };
	int frames_at = 0;

	if (sscanf(line, "%ld: %ld [%ld: %ld] @%n", &stack.live.objects, &stack.live.bytes,
		   &stack.allocated.objects, &stack.allocated.bytes, &frames_at) != 4 ||
	    !frames_at)
		return false;
	for (line += frames_at; line[strspn(line, " \r\n")]; stack.depth++) {
		const char *start = line;

		if (stack.depth == PROFILE_DEPTH_MAX)
			return false;
		frames[stack.depth] = strtoul(start, &line, 16);
		if (line == start)
			return false;
	}
	add_sample(profile, &stack, frames);
	return true;
}

void profile_read_dump(struct profile *profile, const char *path)
{
	FILE *dump = fopen(path, "re");
	char line[4096];

	if (!dump)
		fail(EXIT_USAGE, "%s is not a PID, and cannot be read as a dump: %m", path);
	if (!fgets(line, sizeof(line), dump) || !strstr(line, "] @ heapprofile"))
		fail(EXIT_UNREADABLE, "%s is not a heap dump written by pcmalloc", path);
	for (size_t number = 2;; number++) {
		if (!fgets(line, sizeof(line), dump))
			fail(EXIT_UNREADABLE, "%s ends before its memory map", path);
		if (strstr(line, "MAPPED_LIBRARIES:") == line)
			break;
		if (line[strspn(line, " \r\n")] && !parse_sample(profile, line))
			fail(EXIT_UNREADABLE, "%s: line %zu is not a sample", path, number);
	}
	read_mappings(profile, dump);
	fclose(dump);
	index_locations(profile);
}
