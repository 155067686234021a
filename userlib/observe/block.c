// SPDX-License-Identifier: MIT
#include "base/meta.h"
#include "observe/block.h"
#include "observe/gates.h"
#include "observe/limit.h"
#include "observe/samples.h"

/* Complete as soon as the loader has relocated it, so start-up has nothing to do. */
struct block statistics_block __attribute__((aligned(BLOCK_ALIGN))) = {
	.header = { .magic = BLOCK_MAGIC,
		    .self = (uintptr_t)&statistics_block,
		    .version = BLOCK_VERSION,
		    .layout = HEAP_LAYOUT,
		    .release = PCMALLOC_VERSION },
	.options = (uintptr_t)&options,
	.malloc_limit = (uintptr_t)&gates.malloc_limit,
	.profile = (uintptr_t)&profile_table,
	.roots = { .cache_mode = &cache_mode,
		   .cache_list = &cache_list,
		   .cache_restarts = &cache_restarts,
		   .size_classes = size_classes,
		   .arena_table = &arena_table,
		   .directory = &directory,
		   .meta_bytes = &meta_bytes,
		   .limit_bytes = &limit_bytes },
};
