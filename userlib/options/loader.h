/* SPDX-License-Identifier: MIT */
/* Layers the sources of settings over the defaults. A bad setting gets one line on stderr. */
#ifndef OPTIONS_LOADER_H
#define OPTIONS_LOADER_H

#include "options/table.h"

#define OPTIONS_FILE "/etc/pcmalloc.conf"
#define OPTIONS_VARIABLE "PCMALLOC_CONF"
#define OPTIONS_SOURCE_MAX (32 * KiB)

struct option_loader {
	struct options values;
	const char *source[OPTION_COUNT_MAX]; /* by position in the table; NULL for a default */
	unsigned int errors;
};

void option_loader_init(struct option_loader *loader);
/* @source names the text in messages and must outlive the loader. @text may be NULL. */
void option_load_string(struct option_loader *loader, const char *source, const char *text);
/* Reads @file, or OPTIONS_FILE if that is NULL, and then OPTIONS_VARIABLE. */
void option_load_system(struct option_loader *loader, const char *file);

/* Warns and returns false if a source of @length bytes is too long. */
bool option_source_fits(struct option_loader *loader, const char *source, size_t length);
/* getenv() that works before libc's constructor. NULL in a setuid program. */
const char *option_variable(const char *name);

/*
 * Reads every source once, at start-up. Neither allocates nor locks. @load_first, unless NULL, adds
 * a source over which the others win.
 */
void options_load(void (*load_first)(struct option_loader *loader));

#endif
