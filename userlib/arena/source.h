/* SPDX-License-Identifier: MIT */
/* Where an arena gets its chunks and huge blocks. No call is made under a bin or page lock. */
#ifndef ARENA_SOURCE_H
#define ARENA_SOURCE_H

#include "base/compiler.h"

struct source {
	/* Zeroed memory or NULL. The first @header bytes must be private and anonymous. */
	void *(*map)(struct source *source, size_t size, size_t alignment, size_t header);
	/* Adds zeroed memory at @end, where an earlier map() or extend() stopped. */
	bool (*extend)(struct source *source, void *end, size_t size);
	void (*unmap)(struct source *source, void *start, size_t size);
	/* Gives pages back. Returns true only if they now read as zero. */
	bool (*discard)(struct source *source, void *start, size_t size);
	/* MADV_FREE, huge pages and mremap() work on it. */
	bool anonymous;
};

extern __hidden struct source anonymous_source;

#endif
