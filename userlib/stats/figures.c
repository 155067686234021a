// SPDX-License-Identifier: MIT
/* The one list of statistics, which drives pcmalloc_ctl() and every output format. */
#include "stats/snapshot.h"

#define FIGURE(label, field, kind) \
	.name = "" label, .offset = offsetof(struct pcmalloc_stats, field), .type = (kind)
#define BYTES(field) FIGURE("bytes." #field, field, FIGURE_BYTES)
#define COUNT(field, text)                                             \
	{                                                              \
		FIGURE(#field, field, FIGURE_COUNTER), .help = "" text \
	}
/* NOLINTBEGIN(bugprone-macro-parentheses): kind is the name of a member */
#define LOCK(kind, of)                                            \
	COUNT(kind.taken, "locks taken, of " of),                 \
		COUNT(kind.collided, "locks found held, of " of), \
		COUNT(kind.slept, "sleeps for a lock of " of)
/* NOLINTEND(bugprone-macro-parentheses) */

const struct figure figures[] = {
	{ FIGURE("mode", mode, FIGURE_MODE), .help = "how the caches are reached" },
	{ BYTES(allocated), .help = "held by the program" },
	{ BYTES(cached), .help = "free, in per-CPU caches" },
	{ BYTES(fragmented), .help = "free, in pages that also hold blocks in use" },
	{ BYTES(dirty), .help = "free pages, not yet purged" },
	{ BYTES(lazy), .help = "free pages, lazily freed with MADV_FREE" },
	{ BYTES(metadata), .help = "the allocator's own records" },
	{ BYTES(padding), .from_kernel = true,
	  .help = "other free pages in RAM, as in huge pages" },
	{ BYTES(nonresident), .from_kernel = true,
	  .help = "never written, swapped out or reclaimed" },
	{ BYTES(resident), .from_kernel = true, .help = "in RAM, as the kernel counts" },
	{ BYTES(mapped), .help = "address space" },
	{ BYTES(limit), .help = "the memory limit in force; 0 for none" },
	{ BYTES(lazy_held), .from_kernel = true, .help = "lazily freed and still in RAM" },
	{ BYTES(lazy_reclaimed), .from_kernel = true,
	  .help = "lazily freed and taken back by the kernel" },
	{ FIGURE("lazy_source", lazy_source, FIGURE_SOURCE), .from_kernel = true,
	  .help = "what tells held from reclaimed pages" },
	{ FIGURE("arena.count", arenas, FIGURE_GAUGE), .help = "arenas in use" },
	{ FIGURE("cache.count", caches, FIGURE_GAUGE), .help = "per-CPU caches in use" },
	{ FIGURE("cache.refills", refills, FIGURE_COUNTER), .help = "batches taken from arenas" },
	{ FIGURE("cache.flushes", flushes, FIGURE_COUNTER), .help = "batches returned to arenas" },
	{ FIGURE("cache.restarts", restarts, FIGURE_COUNTER),
	  .help = "rseq critical sections restarted" },
	{ FIGURE("threads.attached", attached, FIGURE_GAUGE), .help = "live threads with a slot" },
	{ FIGURE("threads.switches", switches, FIGURE_GAUGE),
	  .help = "context switches of live attached threads" },
	{ FIGURE("threads.migrations", migrations, FIGURE_GAUGE),
	  .help = "CPU migrations of live attached threads" },
	{ FIGURE("helper", helper, FIGURE_HELPER),
	  .help = "whether the helper thread runs, or why not" },
	{ FIGURE("retention.credit", credit, FIGURE_BYTES),
	  .help = "free pages allowed beyond dirty_ratio, as the peak recurs" },
	LOCK(cache_lock, "caches"),
	LOCK(bin_lock, "bins"),
	LOCK(page_lock, "page heaps"),
	LOCK(directory_lock, "the directory"),
	LOCK(other_lock, "all else"),
};

const size_t figure_count = ARRAY_SIZE(figures);
