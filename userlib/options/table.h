/* SPDX-License-Identifier: MIT */
/* The one description of every option. It drives the parser, the defaults and the help text. */
#ifndef OPTIONS_TABLE_H
#define OPTIONS_TABLE_H

#include "options/options.h"

/* No table is longer: every option takes at least a word of struct options. */
#define OPTION_COUNT_MAX (sizeof(struct options) / sizeof(u64))

enum option_type {
	OPTION_WORD, /* one of .words */
	OPTION_COUNT,
	OPTION_PERCENT,
	OPTION_SIZE,
	OPTION_TIME,
	OPTION_TEXT, /* a char[OPTION_TEXT_SIZE], by default .words */
};

/* The strings are arrays, so that the table needs no relocation at start-up. */
struct option_info {
	char name[24];
	/* "a|b": a stands for 0 and b for 1. A number may have words too, below its .min. */
	char words[24];
	char help[80];
	u64 initial, min, max;
	u16 offset; /* in struct options */
	u8 type;
	bool live; /* may change while the program runs */
	bool is_cap; /* 0 then stands for .min, and not for the word "off" */
};

extern __hidden const struct option_info option_table[];
extern __hidden const size_t option_count;

/* Whether a dump must be writable for @info to have @value. */
static inline bool option_needs_dumps(const struct option_info *info, u64 value)
{
	return info->offset == offsetof(struct options, profile_prefix) ||
	       (value && (info->offset == offsetof(struct options, profile_interval) ||
			  info->offset == offsetof(struct options, profile_peak) ||
			  info->offset == offsetof(struct options, profile_leaks)));
}

static inline u64 option_value(const struct options *values, const struct option_info *info)
{
	return READ_ONCE(*(const u64 *)((const char *)values + info->offset));
}

#endif
