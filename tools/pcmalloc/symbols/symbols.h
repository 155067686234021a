/* SPDX-License-Identifier: MIT */
/* Functions, files and lines for places in a program or library. */
#ifndef TOOL_SYMBOLS_H
#define TOOL_SYMBOLS_H

#include <sys/types.h>

#include "base/compiler.h"

/* Which file is meant. Only @path is needed. */
struct image_name {
	const char *path; /* as in a memory map, so it may end in " (deleted)" */
	const char *build_id; /* in hex; NULL or "" takes whatever is at @path */
	pid_t pid; /* a live process that has it mapped, to reach into its container */
	u64 start, end; /* of one of those mappings, to reach a file that has been replaced */
};

/* The names have been through make_readable(). */
struct frame {
	char *function;
	char *file; /* NULL without debugging information */
	int line;
};

struct image;

/* Files are looked for under @folder first, as if it were the root. A bad one ends the command. */
void images_set_sysroot(const char *folder);
/* Where a file of a process that is gone is looked for first. The caller frees it. */
char *image_path_in_sysroot(const char *path);

/*
 * Never NULL, and lasts as long as the command; a second call for one file is cheap. If neither
 * the file, /usr/lib/debug nor a server in DEBUGINFOD_URLS has the right build, it warns once, and
 * places get no names.
 */
struct image *image_open(const struct image_name *name);

/* Of the file that gives the names, or "". */
const char *image_build_id(const struct image *image);

/*
 * Names the instruction at @offset from where the file's first byte is mapped; for a return
 * address, subtract 1 first. Makes an array of the inlined functions there, innermost first, and
 * then the real one, which is "FILE+0xOFFSET" if it has no name. Returns their number.
 */
size_t image_lookup(const struct image *image, u64 offset, struct frame **frames);

#endif
