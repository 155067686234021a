/* SPDX-License-Identifier: MIT */
/* Text that pcmalloc-bench and "pcmalloc compare" both make. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdio.h>

#include "base/compiler.h"

/* Formats into new memory, which lasts until exit. */
char *__printf(1, 2) format(const char *pattern, ...);
/* Writes @before as it is, then @text as a JSON string, or null. */
void put_json_string(FILE *out, const char *before, const char *text);
/* Rewrites one line on stderr, if that is a terminal. NULL clears it. */
void show_progress(const char *line);

#endif
