// SPDX-License-Identifier: MIT
#include "base/os.h"
#include "pages/source.h"

static void *anonymous_map(struct source *source __maybe_unused, size_t size, size_t alignment,
			   size_t header)
{
	return header ? os_map_aligned(size, alignment) : os_map_growable(size, alignment);
}

static void anonymous_unmap(struct source *source __maybe_unused, void *start, size_t size)
{
	os_release(start, size);
}

bool anonymous_discard(struct source *source __maybe_unused, void *start, size_t size)
{
	return os_discard(start, size);
}

struct source anonymous_source = {
	.map = anonymous_map,
	.unmap = anonymous_unmap,
	.discard = anonymous_discard,
	.extend = os_map_at,
	.release_lazily = os_release_lazily,
	.renew = os_renew,
	.resize = os_resize,
	.has_huge_pages = true,
};
