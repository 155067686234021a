/* SPDX-License-Identifier: MIT */
/* The settings. Sizes are in bytes and times in milliseconds. */
#ifndef OPTIONS_OPTIONS_H
#define OPTIONS_OPTIONS_H

#include "base/compiler.h"

enum rseq_option {
	RSEQ_AUTO,
	RSEQ_CID,
	RSEQ_CPU,
	RSEQ_OFF
};
enum tristate {
	TRISTATE_OFF,
	TRISTATE_ON,
	TRISTATE_AUTO
};
enum purge_thread_option {
	PURGE_THREAD_OFF,
	PURGE_THREAD_ON,
	PURGE_THREAD_ALWAYS
};
enum limit_option {
	LIMIT_AUTO,
	LIMIT_OFF
};

#define OPTION_TEXT_SIZE 256

/* Each field has a row in options/table.c. */
struct options {
	u64 rseq; /* enum rseq_option */
	u64 arenas; /* most arenas for the CPUs; 0 for no limit */
	u64 cache;
	u64 cache_budget; /* for each CPU */
	u64 cache_max_size;
	u64 cache_sweep;
	u64 dirty_ratio; /* percent of active pages */
	u64 dirty_max; /* 0 for no cap */
	u64 dirty_decay;
	u64 lazy_decay;
	u64 purge_thread; /* enum purge_thread_option */
	u64 huge_pages; /* enum tristate */
	u64 dss;
	u64 kernel; /* enum tristate */
	u64 junk;
	u64 zero;
	u64 check;
	u64 xmalloc;
	u64 sysv;
	u64 abort;
	u64 stats_print;
	u64 limit; /* enum limit_option, or a size */
	u64 profile;
	u64 profile_rate; /* 0 for the default */
	u64 profile_depth;
	u64 profile_interval; /* 0 for no dumps */
	u64 profile_peak;
	u64 profile_leaks;
	u64 share_arenas;
	u64 guard;
	u64 guard_rate; /* 0 for the default */
	char profile_prefix[OPTION_TEXT_SIZE];
};

extern __hidden struct options options, options_at_start;

/* Some options change while the program runs. */
#define option(name) READ_ONCE(options.name)

/* Like report_note(), then aborts if the option "abort" is on. */
__printf(1, 2) __cold void report_warning(const char *format, ...);

#endif
