// SPDX-License-Identifier: MIT
/* Reads the profile in a target's memory, which is not trusted. */
#include "profile/build_id.h"
#include "profile_process.h"

struct origin *profile_add_target(struct profile *profile, const struct target *target)
{
	return profile_add_origin(profile, target->pid,
				  format_string("process %d (%s)", target->pid, target->name));
}

bool profile_read_table(const struct target *target, struct profile_table *table)
{
	return target_read(target, target->profile, table, sizeof(*table)) ||
	       target_corrupt(target, "its profile is not mapped");
}

static bool read_memory(const void *target, u64 address, void *buffer, size_t size)
{
	return target_read(target, address, buffer, size);
}

static bool read_map(struct memory_map *map, const struct target *target)
{
	FILE *maps = target_open_maps(target);
	size_t capacity = 0;
	char *line = NULL;

	if (!maps)
		return false;
	while (getline(&line, &capacity, maps) > 0)
		memory_map_add(map, line);
	free(line);
	fclose(maps);
	for (size_t i = 0; i < map->count; i++) {
		struct mapping *mapping = &map->mappings[i];
		char build_id[BUILD_ID_HEX_SIZE];

		build_id_read(build_id, read_memory, target, mapping->base);
		mapping->build_id = format_string("%s", build_id);
		mapping->thread = target_is_process(target) ? target->thread : 0;
	}
	return true;
}

static bool read_list(struct profile *profile, const struct origin *origin,
		      const struct target *target, struct memory_map *map, u64 newest)
{
	struct profile_stack stack;
	size_t total = 0;

	for (u64 at = newest; at; at = (uintptr_t)stack.older) {
		u64 frames[PROFILE_DEPTH_MAX];

		if (!target_read(target, at, &stack, sizeof(stack)) ||
		    stack.depth > PROFILE_DEPTH_MAX)
			return target_corrupt(target, "its profile holds a bad stack");
		/* The slack is for empty stacks, which the library does not count. */
		total += profile_stack_size(stack.depth);
		if (total > PROFILE_STACKS_BYTES_MAX + MiB)
			return target_corrupt(target, "its profile has no end");
		if ((profile->kind == PROFILE_GROWTH ? stack.live : stack.allocated).bytes <= 0)
			continue;
		if (!target_read(target, at + sizeof(stack), frames, stack.depth * sizeof(u64)))
			return target_corrupt(target, "its profile holds a bad stack");
		profile_add_stack(profile, origin, map, &stack, frames);
	}
	return true;
}

bool profile_read_stacks(struct profile *profile, const struct origin *origin,
			 const struct target *target, const struct profile_table *table)
{
	struct memory_map map = { 0 };
	bool read = read_map(&map, target) &&
		    read_list(profile, origin, target, &map, (uintptr_t)table->newest);

	memory_map_free(&map);
	return read;
}
