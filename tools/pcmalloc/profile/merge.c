// SPDX-License-Identifier: MIT
/* Builds one profile from the stacks of many address spaces. */
#include <search.h>
#include <sys/stat.h>

#include "../../common/map.h"
#include "profile.h"

void memory_map_add(struct memory_map *map, const char *line)
{
	struct mapping mapping = { 0 };
	char permissions[5] = "";
	int path_at = 0;
	char *path;

	if (sscanf(line, "%lx-%lx %4s %lx %*s %lu %n", &mapping.start, &mapping.end, permissions,
		   &mapping.offset, &mapping.inode, &path_at) != 5 ||
	    !path_at || !line[path_at])
		return;
	path = format_string("%.*s", (int)strcspn(line + path_at, "\r\n"), line + path_at);
	/* A copy of a part of the file may lie just below where the file is loaded. */
	if (!map->last_path || strcmp(map->last_path, path) != 0 ||
	    (!mapping.offset && map->last_offset)) {
		map->last_base = mapping.start - mapping.offset;
		map->last_offset = mapping.offset;
	}
	free(map->last_path);
	map->last_path = path;
	if (permissions[2] != 'x')
		return;
	map->has_python |= !!strstr(basename(path), "python");
	mapping.base = map->last_base;
	mapping.path = format_string("%s", path);
	*append(map->mappings, map->count) = mapping;
}

void memory_map_free(struct memory_map *map)
{
	for (size_t i = 0; i < map->count; i++) {
		free(map->mappings[i].path);
		free(map->mappings[i].build_id);
	}
	free(map->mappings);
	free(map->last_path);
}

struct origin *profile_add_origin(struct profile *profile, pid_t pid, char *label)
{
	struct origin *origin = resize_array(NULL, 1, sizeof(*origin));

	*origin = (struct origin){ .older = profile->origins,
				   .pid = pid,
				   .label = make_readable(label) };
	profile->origins = origin;
	return origin;
}

struct moment *profile_start_snapshot(struct origin *origin, u64 time)
{
	struct moment *moment = append(origin->moments, origin->snapshot_count);

	moment->time = time;
	return moment;
}

void profile_set_session(struct origin *origin, u64 session)
{
	if (origin->session && session && origin->session != session)
		origin->first_snapshot = origin->snapshot_count - 1;
	origin->session = session;
}

/* Where the id of the first mapping with @key is kept. Takes over @key. */
static size_t *known_mapping(struct profile *profile, char *key)
{
	void **slot = map_slot(&profile->mapping_ids, key);

	return *slot = *slot ?: zeroed_array(1, sizeof(size_t));
}

/* Two mappings are the same code if their build ids agree or, where one has none, their files. */
static size_t intern_mapping(struct profile *profile, const struct mapping *mapping)
{
	const char *build_id = mapping->build_id ?: "";
	u64 start = mapping->start - mapping->base, end = mapping->end - mapping->base;
	size_t *same_build =
		known_mapping(profile, format("build %lx %lx %s", start, end, build_id));
	size_t *same_file = known_mapping(
		profile, format("file %lx %lx %lu %s", start, end, mapping->inode, mapping->path));
	size_t *same_path = known_mapping(profile, format("path %s", mapping->path));
	const struct mapping *namesake = *same_path ? &profile->mappings[*same_path - 1] : NULL;
	struct mapping *added;

	if (build_id[0] && *same_build)
		return *same_build;
	if (*same_file && !(build_id[0] && profile->mappings[*same_file - 1].build_id[0]))
		return *same_file;
	if (namesake &&
	    (strcmp(namesake->build_id, build_id) != 0 || namesake->inode != mapping->inode))
		warn_line("%s ran in more than one build, whose stacks are counted apart",
			  mapping->path);
	added = append(profile->mappings, profile->mapping_count);
	*added = *mapping;
	added->path = format("%s", mapping->path);
	added->build_id = format("%s", build_id);
	*same_build = added->id = profile->mapping_count;
	*same_file = *same_file ?: added->id;
	*same_path = *same_path ?: added->id;
	return added->id;
}

/* Returns the element that equals @key, or adds a copy of @key. */
static void *intern(void **tree, const void *key, size_t size,
		    int (*order)(const void *, const void *))
{
	void **node = tsearch(key, tree, order);

	if (!node)
		fail(EXIT_FAILURE, "out of memory");
	if (*node == key)
		*node = memcpy(resize_array(NULL, 1, size), key, size);
	return *node;
}

static int holds_address(const void *key, const void *element)
{
	const struct mapping *mapping = element;
	const u64 *address = key;

	return (*address >= mapping->end) - (*address < mapping->start);
}

static int by_place(const void *a, const void *b)
{
	const struct location *left = a, *right = b;

	return compare(left->mapping_id, right->mapping_id) ?: compare(left->offset, right->offset);
}

static u64 end_in_file(const struct mapping *mapping)
{
	return mapping->offset + (mapping->end - mapping->start);
}

static bool is_part_of(const struct mapping *part, const struct mapping *whole)
{
	const char *build_id = part->build_id ?: "";

	return whole->offset <= part->offset && end_in_file(part) <= end_in_file(whole) &&
	       part->end - part->start < whole->end - whole->start && part->inode == whole->inode &&
	       !strcmp(part->path, whole->path) &&
	       (!build_id[0] || !strcmp(build_id, whole->build_id ?: ""));
}

/* V8 maps a part of its code a second time. Only the loader's mapping tells where that is linked. */
static struct mapping *original_of(struct memory_map *map, struct mapping *mapping)
{
	for (size_t i = 0; !mapping->original && i < map->count; i++)
		if (is_part_of(mapping, &map->mappings[i]))
			mapping->original = i + 1;
	mapping->original = mapping->original ?: (size_t)(mapping - map->mappings) + 1;
	return &map->mappings[mapping->original - 1];
}

static struct location *intern_location(struct profile *profile, struct memory_map *map,
					u64 address)
{
	struct location key = { .offset = address }, *location;
	struct mapping *mapping = NULL;

	if (map->count)
		mapping = bsearch(&address, map->mappings, map->count, sizeof(*mapping),
				  holds_address);
	if (mapping) {
		u64 in_file = address - mapping->start + mapping->offset;

		mapping = original_of(map, mapping);
		mapping->id = mapping->id ?: intern_mapping(profile, mapping);
		key.mapping_id = mapping->id;
		key.offset = in_file - mapping->offset + mapping->start - mapping->base;
	}
	location = intern(&profile->location_tree, &key, sizeof(key), by_place);
	if (!location->id) {
		*append(profile->locations, profile->location_count) = location;
		location->id = profile->location_count;
	}
	return location;
}

static int by_stack(const void *a, const void *b)
{
	const struct sample *left = a, *right = b;
	int order = compare(left->depth, right->depth);

	for (size_t i = 0; !order && i < left->depth; i++)
		order = compare(left->locations[i]->id, right->locations[i]->id);
	return order;
}

static struct share *find_share(struct sample *sample, struct origin *origin)
{
	struct share *share;

	for (size_t i = 0; i < sample->share_count; i++)
		if (sample->shares[i].origin == origin)
			return &sample->shares[i];
	share = append(sample->shares, sample->share_count);
	share->origin = origin;
	return share;
}

/* Counts that no heap could have are cut down, so that no sum of them overflows. */
static struct profile_counts plausible(const struct profile_counts *counts)
{
	struct profile_counts read = profile_counts_read(counts);

	return (struct profile_counts){ (int64_t)min_size(read.objects, 1UL << 52),
					(int64_t)min_size(read.bytes, 1UL << 56) };
}

void profile_add_stack(struct profile *profile, struct origin *origin, struct memory_map *map,
		       const struct profile_stack *stack, const u64 *return_addresses)
{
	struct sample key = { .depth = stack->depth }, *sample;
	struct share *share;

	key.locations = resize_array(NULL, key.depth, sizeof(struct location *));
	for (size_t i = 0; i < key.depth; i++)
		key.locations[i] = intern_location(profile, map, return_addresses[i] - 1);
	sample = intern(&profile->sample_tree, &key, sizeof(key), by_stack);
	if (sample->share_count)
		free(key.locations);
	else
		*append(profile->samples, profile->sample_count) = sample;
	share = find_share(sample, origin);
	while (share->history_count < origin->snapshot_count)
		(void)append(share->history, share->history_count);
	profile_counts_add(
		&share->history[origin->snapshot_count - 1],
		plausible(profile->kind == PROFILE_CHURN ? &stack->allocated : &stack->live));
	profile_counts_add(&share->allocated, plausible(&stack->allocated));
}

static struct profile_counts negated(struct profile_counts counts)
{
	return (struct profile_counts){ -counts.objects, -counts.bytes };
}

static int by_share(const void *a, const void *b)
{
	const struct share *left = a, *right = b;

	return compare(right->live.bytes, left->live.bytes);
}

/* A process may have been sampling before its first snapshot, unless its counts restarted since. */
static struct profile_counts churn_of(const struct share *share)
{
	const struct origin *origin = share->origin;
	struct profile_counts churn = share_at(share, origin->snapshot_count - 1);

	if (origin->snapshot_count > 1 && !origin->first_snapshot)
		profile_counts_add(&churn, negated(share_at(share, 0)));
	return profile_counts_read(&churn);
}

static void sum_up(struct profile *profile, struct sample *sample)
{
	size_t kept = 0;

	for (size_t i = 0; i < sample->share_count; i++) {
		struct share share = sample->shares[i];

		if (share.origin->dropped)
			continue;
		share.live = share_at(&share, share.origin->snapshot_count - 1);
		if (profile->kind == PROFILE_CHURN)
			share.allocated = share.live = churn_of(&share);
		if (share.origin->subtracted) {
			share.live = negated(share.live);
			share.allocated = negated(share.allocated);
		} else {
			profile->covered += share.live.bytes;
		}
		profile_counts_add(&sample->live, share.live);
		profile_counts_add(&sample->allocated, share.allocated);
		sample->shares[kept++] = share;
	}
	sample->share_count = kept;
	sample->rank = profile_weight(profile, sample->live);
	if (profile->kind == PROFILE_GROWTH)
		profile_measure_growth(sample);
	qsort(sample->shares, sample->share_count, sizeof(struct share), by_share);
	if (sample->doubt)
		return;
	profile_counts_add(&profile->live, sample->live);
	profile_counts_add(&profile->allocated, sample->allocated);
	for (size_t i = 0; i < sample->share_count; i++)
		sample->shares[i].origin->live_bytes += sample->shares[i].live.bytes;
}

static int by_rank(const void *a, const void *b)
{
	const struct sample *const *left = a, *const *right = b;

	if ((*left)->doubt != (*right)->doubt)
		return compare((*left)->doubt, (*right)->doubt);
	return compare((*right)->rank, (*left)->rank) ?: by_stack(*left, *right);
}

/* With no build id, only the file's inode and age can tell of a rebuild. */
static void warn_if_replaced(const struct mapping *mapping)
{
	char *path = image_path_in_sysroot(mapping->path);
	bool is_copy = strcmp(path, mapping->path) != 0;
	struct stat status;

	if (!mapping->build_id[0] && mapping->dumped_at && !stat(path, &status) &&
	    ((!is_copy && status.st_ino != mapping->inode) || status.st_mtime > mapping->dumped_at))
		warn_line(
			"%s has changed since the dump, which has no build id for it: its names may be wrong",
			mapping->path);
	free(path);
}

static void name_locations(struct profile *profile)
{
	struct image **images = resize_array(NULL, profile->mapping_count, sizeof(struct image *));

	for (size_t i = 0; i < profile->mapping_count; i++) {
		const struct mapping *mapping = &profile->mappings[i];

		warn_if_replaced(mapping);
		images[i] = image_open(&(struct image_name){ mapping->path, mapping->build_id,
							     mapping->thread, mapping->start,
							     mapping->end });
	}
	for (size_t i = 0; i < profile->location_count; i++) {
		struct location *location = profile->locations[i];

		if (location->mapping_id)
			location->frame_count = image_lookup(images[location->mapping_id - 1],
							     location->offset, &location->frames);
		else
			append(location->frames, location->frame_count)->function =
				format_string("%#lx", location->offset);
	}
	free(images);
}

void profile_finish(struct profile *profile)
{
	for (const struct origin *origin = profile->origins; origin; origin = origin->older) {
		if (origin->dropped || origin->subtracted)
			continue;
		profile->origin_count++;
		profile->resident += origin->resident;
	}
	for (size_t i = 0; i < profile->sample_count; i++)
		sum_up(profile, profile->samples[i]);
	if (profile->sample_count)
		qsort(profile->samples, profile->sample_count, sizeof(struct sample *), by_rank);
	name_locations(profile);
}
