// SPDX-License-Identifier: MIT
/* Gives a profile's locations their names. */
#include "profile.h"

void profile_symbolize(struct profile *profile)
{
	const struct mapping *opened = NULL;
	struct image *image = NULL;

	for (size_t i = 0; i < profile->location_count; i++) {
		struct location *location = &profile->locations[i];
		const struct mapping *mapping = location->mapping;

		if (!mapping || !mapping->path[0]) {
			append(location->frames, location->frame_count)->function =
				format_string("%#lx", location->address);
			continue;
		}
		if (mapping != opened) {
			opened = mapping;
			image = image_open(&(struct image_name){ mapping->path, NULL, profile->pid,
								 mapping->start, mapping->end });
			profile->mappings[mapping - profile->mappings].build_id =
				format_string("%s", image_build_id(image));
		}
		location->frame_count =
			image_lookup(image, location->address - mapping->base, &location->frames);
	}
}
