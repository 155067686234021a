// SPDX-License-Identifier: MIT
#include "base/os.h"
#include "pages/source.h"

static void *anonymous_map(struct source *source __maybe_unused, size_t size, size_t alignment,
			   size_t header)
{
	return header ? os_map_aligned(size, alignment) : os_map_growable(size, alignment);
}

static bool anonymous_extend(struct source *source __maybe_unused, void *end, size_t size)
{
	return os_map_at(end, size);
}

static void anonymous_unmap(struct source *source __maybe_unused, void *start, size_t size)
{
	os_release(start, size);
}

bool source_extend_within_chunk(struct source *source __maybe_unused, void *end __maybe_unused,
				size_t size __maybe_unused)
{
	return true;
}

bool source_discard_private(struct source *source __maybe_unused, void *start, size_t size)
{
	return os_discard(start, size);
}

struct source anonymous_source = {
	.map = anonymous_map,
	.extend = anonymous_extend,
	.unmap = anonymous_unmap,
	.discard = source_discard_private,
	.anonymous = true,
};
