// SPDX-License-Identifier: MIT
/* Reads the profile in a target's memory, which is not trusted. */
#include "../target/description.h"
#include "process.h"
#include "profile/build_id.h"

struct origin *profile_add_target(struct profile *profile, const struct target *target)
{
	return profile_add_origin(profile, target->pid,
				  format_string("process %d (%s)", target->pid, target->name));
}

bool profile_read_table(const struct target *target, struct profile_table *table)
{
	struct record copy;

	if (!target_require(target, "profiles", VARIABLE_PROFILE, FIELD_PROFILE_NEWEST,
			    FIELD_SAMPLE_OLDER, FIELD_SAMPLE_OBJECTS, FIELD_SAMPLE_BYTES,
			    FIELD_SAMPLE_LIVE_OBJECTS, FIELD_SAMPLE_LIVE_BYTES, FIELD_SAMPLE_DEPTH,
			    VALUE_SAMPLE_FRAMES_START))
		return false;
	if (!target_read_struct(target, target->profile, STRUCT_PROFILE_TABLE, &copy))
		return target_corrupt(target, "its profile is not mapped");
	*table = (struct profile_table){
		.newest = (void *)target_get(target, copy, FIELD_PROFILE_NEWEST),
		.session = target_get(target, copy, FIELD_PROFILE_SESSION),
		.restart = target_get(target, copy, FIELD_PROFILE_RESTART),
		.heartbeat = target_get(target, copy, FIELD_PROFILE_LEASE),
	};
	record_free(copy);
	return true;
}

static bool read_memory(const void *target, u64 address, void *buffer, size_t size)
{
	return target_read(target, address, buffer, size);
}

bool profile_read_map(struct memory_map *map, const struct target *target)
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

/* Another release may keep deeper stacks. Their outermost frames are left out. */
static bool read_stack(const struct target *target, u64 address, struct profile_stack *stack)
{
	struct record copy;

	if (!target_read_struct(target, address, STRUCT_PROFILE_STACK, &copy))
		return false;
	*stack = (struct profile_stack){
		.older = (void *)target_get(target, copy, FIELD_SAMPLE_OLDER),
		.allocated = { (int64_t)target_get(target, copy, FIELD_SAMPLE_OBJECTS),
			       (int64_t)target_get(target, copy, FIELD_SAMPLE_BYTES) },
		.live = { (int64_t)target_get(target, copy, FIELD_SAMPLE_LIVE_OBJECTS),
			  (int64_t)target_get(target, copy, FIELD_SAMPLE_LIVE_BYTES) },
		.depth = min_size(target_get(target, copy, FIELD_SAMPLE_DEPTH), PROFILE_DEPTH_MAX),
	};
	record_free(copy);
	return true;
}

static bool read_list(struct profile *profile, struct origin *origin, const struct target *target,
		      struct memory_map *map, u64 newest)
{
	struct profile_stack stack;
	size_t total = 0;

	for (u64 at = newest; at; at = (uintptr_t)stack.older) {
		u64 frames[PROFILE_DEPTH_MAX];

		if (!read_stack(target, at, &stack))
			return target_corrupt(target, "its profile holds a bad stack");
		/* The slack is for empty stacks, which the library does not count. */
		total += profile_stack_size(stack.depth);
		if (total > PROFILE_STACKS_BYTES_MAX + MiB)
			return target_corrupt(target, "its profile has no end");
		if (stack.live.bytes <= 0 &&
		    (profile->kind == PROFILE_GROWTH || stack.allocated.bytes <= 0))
			continue;
		if (!target_read(target, at + target_value(target, VALUE_SAMPLE_FRAMES_START),
				 frames, stack.depth * sizeof(u64)))
			return target_corrupt(target, "its profile holds a bad stack");
		profile_add_stack(profile, origin, map, &stack, frames);
	}
	return true;
}

bool profile_read_stacks(struct profile *profile, struct origin *origin,
			 const struct target *target, const struct profile_table *table)
{
	struct memory_map map = { 0 };
	bool read = profile_read_map(&map, target) &&
		    read_list(profile, origin, target, &map, (uintptr_t)table->newest);

	origin->runs_python = map.has_python;
	memory_map_free(&map);
	return read;
}
