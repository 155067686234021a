/* SPDX-License-Identifier: MIT */
/* One-line messages on stderr. None allocates or changes errno. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include <stdarg.h>

#include "base/compiler.h"

/* @line as it is. Safe in a signal handler. */
void report_write(const char *line, size_t length);

/* All print "pcmalloc: ...". */
__printf(1, 0) __cold void report_line(const char *format, va_list args);
__printf(1, 2) __cold void report_note(const char *format, ...);
__printf(1, 2) __cold __noreturn void report_fatal(const char *format, ...);

#ifndef PCMALLOC_DEBUG
#define PCMALLOC_DEBUG 0
#endif

/* An invariant, checked in debug builds. */
#define ASSERT(condition)                                                                  \
	do {                                                                               \
		if (PCMALLOC_DEBUG && unlikely(!(condition)))                              \
			report_fatal("%s:%d: failed: %s", __FILE__, __LINE__, #condition); \
	} while (0)

#endif
