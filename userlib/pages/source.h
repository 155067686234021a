/* SPDX-License-Identifier: MIT */
/* Where an arena gets its chunks and huge blocks. No call is made under a bin or page lock. */
#ifndef PAGES_SOURCE_H
#define PAGES_SOURCE_H

#include "base/compiler.h"

struct source {
	/* Zeroed memory or NULL. The first @header bytes must be private and anonymous. */
	void *(*map)(struct source *source, size_t size, size_t alignment, size_t header);
	void (*unmap)(struct source *source, void *start, size_t size);
	/* Gives pages back. If true, they read as zero as far as os_discards_are_real(). */
	bool (*discard)(struct source *source, void *start, size_t size);

	/* The rest may be NULL. Without this one, map() always gives a whole chunk. */
	bool (*extend)(void *end, size_t size);
	/* These behave as their namesakes in base/os.h. */
	bool (*release_lazily)(void *start, size_t size);
	void (*renew)(void *start, size_t size, size_t alignment);
	int (*resize)(void *start, size_t size, size_t new_size);
	/* Whether its memory stayed with the parent of a fork, but for the headers of chunks. */
	bool (*is_lost)(const struct source *source);

	bool has_huge_pages; /* transparent ones, by advice */
	bool reclaimable; /* the kernel can take its pages at any time, as it does page cache */
};

extern __hidden struct source anonymous_source;
/* Its discard(), which serves any private memory. */
bool anonymous_discard(struct source *source, void *start, size_t size);

static inline bool source_lost(const struct source *source)
{
	return source->is_lost && source->is_lost(source);
}

#endif
