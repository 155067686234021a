/* SPDX-License-Identifier: MIT */
/* Where an arena gets its chunks and huge blocks. No call is made under a bin or page lock. */
#ifndef PAGES_SOURCE_H
#define PAGES_SOURCE_H

#include "base/process.h"

struct source {
	/* Zeroed memory or NULL. The first @header bytes must be private and anonymous. */
	void *(*map)(struct source *source, size_t size, size_t alignment, size_t header);
	/* Adds zeroed memory at @end, where an earlier map() or extend() stopped. */
	bool (*extend)(struct source *source, void *end, size_t size);
	void (*unmap)(struct source *source, void *start, size_t size);
	/* Gives pages back. If true, they read as zero as far as os_discards_are_real(). */
	bool (*discard)(struct source *source, void *start, size_t size);
	/* MADV_FREE and huge pages work on it. */
	bool anonymous;
	/* If children of fork() do not get its memory, the generation of the process that has it. */
	u32 owner;
};

/* The only source on which mremap() works. */
extern __hidden struct source anonymous_source;
/* The data segment alone; and the data segment, then anonymous memory when that runs out. */
extern __hidden struct source segment_source, dss_source;

/* For a source whose map() always gives at least a whole chunk. */
bool source_extend_within_chunk(struct source *source, void *end, size_t size);
bool source_discard_private(struct source *source, void *start, size_t size);

/* Its memory stayed with an ancestor: of each chunk, only the header may be touched. */
static inline bool source_lost(const struct source *source)
{
	return source->owner && source->owner != process_generation();
}

#endif
