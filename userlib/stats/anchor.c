// SPDX-License-Identifier: MIT
#include "base/meta.h"
#include "profile/samples.h"
#include "stats/anchor.h"

/* Readable as soon as the loader has relocated it. */
struct anchor anchor __attribute__((aligned(ANCHOR_ALIGN))) = {
	.header = { .magic = ANCHOR_MAGIC,
		    .self = (uintptr_t)&anchor,
		    .version = ANCHOR_VERSION,
		    .layout = HEAP_LAYOUT,
		    .release = PCMALLOC_VERSION },
	.options = (uintptr_t)&options,
	.profile = (uintptr_t)&profile_table,
	.roots = { .cache_mode = &cache_mode,
		   .cache_list = &cache_list,
		   .cache_restarts = &cache_restarts,
		   .size_classes = size_classes,
		   .arena_table = &arena_table,
		   .directory = &directory,
		   .meta_bytes = &meta_bytes,
		   .limit_bytes = &anchor.limit,
		   .helper = &anchor.helper,
		   .directory_lock_counts = &directory_lock_counts,
		   .other_lock_counts = &other_lock_counts },
};

void anchor_link(const void *gates, const void *mailbox)
{
	anchor.gates = (uintptr_t)gates;
	anchor.mailbox = (uintptr_t)mailbox;
}

void anchor_show_limit(size_t limit)
{
	WRITE_ONCE(anchor.limit, limit);
}

void anchor_show_helper(enum pcmalloc_helper state)
{
	WRITE_ONCE(anchor.helper, state);
}

void anchor_show_threads(void)
{
	threads_total(&anchor.threads);
}
