/* SPDX-License-Identifier: MIT */
/* The pool of guarded blocks. The pcmalloc command reads it too, from processes and cores. */
#ifndef DEBUG_GUARD_LAYOUT_H
#define DEBUG_GUARD_LAYOUT_H

#include "arena/size_class.h"
#include "debug/trace.h"

/* The pool is one chunk of addresses: enough for a freed block's pages to outlast its record. */
#define GUARD_POOL_BYTES CHUNK_BYTES
#define GUARD_POOL_PAGES (GUARD_POOL_BYTES >> PAGE_SHIFT)
/* The pages of live blocks. With the reserve and the records, guarding takes at most 8 MiB. */
#define GUARD_LIVE_BYTES (3 * MiB)
/* More blocks of one page, handed out slowly, for call sites that free only some of theirs. */
#define GUARD_RESERVE_BYTES (4 * MiB)
/* 256 more records than blocks can be live, so that at least 256 freed blocks are remembered. */
#define GUARD_BASE_RECORDS 1024
#define GUARD_RECORDS (GUARD_BASE_RECORDS + GUARD_RESERVE_BYTES / PAGE_BYTES)
#define GUARD_SITE_SLOTS 8191

enum guard_state {
	GUARD_UNUSED,
	GUARD_BUSY, /* being set up or taken down */
	GUARD_LIVE,
	GUARD_FREED,
};

struct guard_record {
	char *block;
	size_t size; /* as asked for */
	u16 state; /* enum guard_state */
	bool from_reserve;
	u16 page, pages; /* in the pool, with the inaccessible one on each side */
	struct trace allocated, freed;
};

struct guard_table {
	/* For each page, its record's index plus one, or 0. */
	u16 owner[GUARD_POOL_PAGES];
	/* For each record that is not free for reuse, a hash of its stack; else 0. */
	u32 site[GUARD_RECORDS];
	/* By that hash: whether the site has ever freed a guarded block. */
	bool site_frees[GUARD_SITE_SLOTS];
	struct guard_record records[GUARD_RECORDS];
};

/* Both are NULL until the first block is guarded, and then never change. */
struct guard_pool {
	char *start;
	struct guard_table *table;
};

#endif
