// SPDX-License-Identifier: MIT
/* A selftest keeps the table in docs/options.md equal to `pcmalloc help options --markdown`. */
#include "options/table.h"

#define SECOND 1000UL
#define HOUR (3600 * SECOND)

#define FIELD(field) .name = #field, .offset = offsetof(struct options, field)
#define SWITCH(field) FIELD(field), .type = OPTION_WORD, .words = "off|on"
#define CHOICE(field, choices) FIELD(field), .type = OPTION_WORD, .words = choices
#define RANGE(field, kind, least, most) FIELD(field), .type = (kind), .min = (least), .max = (most)

const struct option_info option_table[] = {
	{ CHOICE(rseq, "auto|cid|cpu|off"),
	  .help = "Index the caches by mm_cid or by CPU, or use locks instead of rseq" },
	{ RANGE(arenas, OPTION_COUNT, 0, 1024), .words = "auto",
	  .help = "Most arenas for the CPUs to use; auto sets no limit" },
	{ SWITCH(share_arenas), .initial = true,
	  .help = "Let CPUs share an arena until they collide; off gives each its own" },
	{ SWITCH(cache), .initial = true, .help = "Use the per-CPU caches" },
	{ RANGE(cache_budget, OPTION_SIZE, 0, 64 * MiB), .initial = 24 * MiB, .live = true,
	  .help = "Most bytes cached for each CPU; a small heap gets less" },
	{ RANGE(cache_max_size, OPTION_SIZE, 0, 2 * MiB), .initial = 256 * KiB,
	  .help = "Largest block that is cached; more than 256K means 256K" },
	{ RANGE(cache_sweep, OPTION_TIME, 0, HOUR), .initial = SECOND, .live = true,
	  .help = "How often idle caches give their blocks back" },
	{ RANGE(dirty_ratio, OPTION_PERCENT, 0, 10000), .initial = 25, .live = true,
	  .help = "Free pages kept until a peak recurs, as a share of those in use; 0 keeps none" },
	{ RANGE(dirty_max, OPTION_SIZE, 4 * KiB, 1024 * GiB * 1024), .words = "off", .live = true,
	  .is_cap = true, .help = "Most free pages kept, dirty and lazy together" },
	{ RANGE(dirty_decay, OPTION_TIME, 0, 24 * HOUR), .initial = 2 * SECOND, .live = true,
	  .help = "How long a free page stays dirty before MADV_FREE" },
	{ RANGE(lazy_decay, OPTION_TIME, 0, 24 * HOUR), .initial = 3 * SECOND, .live = true,
	  .help = "How long a page stays lazily freed before MADV_DONTNEED" },
	{ CHOICE(purge_thread, "off|on|always"), .initial = PURGE_THREAD_ON, .live = true,
	  .help = "Purge from a helper thread while the program has threads, or always" },
	{ CHOICE(huge_pages, "off|on|auto"), .initial = TRISTATE_AUTO, .live = true,
	  .help = "Ask for transparent huge pages; auto does for pages that will be written" },
	{ SWITCH(dss), .help = "Take memory from the data segment (sbrk) first, then from mmap" },
	{ CHOICE(kernel, "off|on|auto"), .initial = TRISTATE_AUTO,
	  .help = "Use the kernel module; on warns if it is missing" },
	{ SWITCH(junk), .help = "Fill new and freed blocks with junk" },
	{ SWITCH(zero), .help = "Fill new blocks with zeroes" },
	{ SWITCH(check),
	  .help = "Check every block for overflows, bad frees and writes after free" },
	{ SWITCH(xmalloc), .live = true, .help = "Abort instead of failing an allocation" },
	{ SWITCH(sysv), .help = "Return NULL for a size of 0" },
	{ SWITCH(abort), .live = true, .help = "Abort on any warning, a bad option included" },
	{ SWITCH(stats_print), .live = true, .help = "Print the summary to stderr at exit" },
	{ RANGE(limit, OPTION_SIZE, MiB, 1024 * GiB * 1024), .words = "auto|off", .live = true,
	  .help = "Purge at once near this much memory; auto follows the cgroup" },
	{ SWITCH(profile), .live = true, .help = "Sample allocations" },
	{ RANGE(profile_rate, OPTION_SIZE, 1, GiB), .words = "auto", .live = true,
	  .help = "Mean bytes allocated between samples" },
	{ RANGE(profile_depth, OPTION_COUNT, 1, 128), .initial = 64, .live = true,
	  .help = "Most frames kept of a stack" },
	{ RANGE(profile_interval, OPTION_TIME, 0, 24 * HOUR), .words = "off", .live = true,
	  .help = "Dump a profile this often" },
	{ SWITCH(profile_peak), .live = true, .help = "Keep a dump of the profile at its peak" },
	{ SWITCH(profile_leaks), .live = true, .help = "Report what is still allocated at exit" },
	{ FIELD(profile_prefix), .type = OPTION_TEXT, .words = "pcmalloc", .live = true,
	  .help = "Start of the path of each dump" },
	{ SWITCH(guard), .live = true,
	  .help = "Put a sample of blocks against inaccessible pages" },
	{ RANGE(guard_rate, OPTION_SIZE, 1, GiB), .words = "auto", .live = true,
	  .help = "Mean bytes between guarded blocks; auto spends 1% of a CPU on them" },
};

const size_t option_count = ARRAY_SIZE(option_table);
