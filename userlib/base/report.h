/* SPDX-License-Identifier: MIT */
/* One-line messages on stderr. None allocates or changes errno. */
#ifndef BASE_REPORT_H
#define BASE_REPORT_H

#include "base/compiler.h"

__printf(1, 2) __cold void report_note(const char *format, ...);
/* Prints "pcmalloc: ...", then aborts if the option "abort" is on. */
__printf(1, 2) __cold void report_warning(const char *format, ...);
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
