/* SPDX-License-Identifier: MIT */
/* Searches that may ask the servers in DEBUGINFOD_URLS. After one timeout, none is asked again. */
#ifndef TOOL_DEBUGINFOD_H
#define TOOL_DEBUGINFOD_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

bool debuginfod_is_named(void);

/* In place of dwfl_standard_find_debuginfo(). */
int debuginfod_find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			       const char *file, const char *link, GElf_Word link_crc,
			       char **found);

/* Opens the debugging information with @build_id, in hex, or else the program. Returns -1 for neither. */
int debuginfod_download(const char *build_id);

#endif
