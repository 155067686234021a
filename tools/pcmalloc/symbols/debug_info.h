/* SPDX-License-Identifier: MIT */
/* Lines and inlined functions, from DWARF. */
#ifndef TOOL_DEBUG_INFO_H
#define TOOL_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "ranges.h"

/* The strings belong to libdw, and either may be NULL. */
struct source_frame {
	const char *symbol, *file;
	int line;
};

/* The compilation units of @dwarf, which may be NULL. */
struct ranges debug_info_index(Dwarf *dwarf);

/*
 * Makes an array of the real function at @address, and then of those inlined into it, each with the
 * line that it has reached. Returns their number, which is at least 1.
 */
size_t debug_info_lookup(const struct ranges *units, u64 address, struct source_frame **frames);

#endif
