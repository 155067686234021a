/* SPDX-License-Identifier: MIT */
/* The report of a memory bug on stderr, which `pcmalloc explain` reads. */
#ifndef DEBUG_REPORT_BUG_H
#define DEBUG_REPORT_BUG_H

#include "debug/guard_layout.h"
#include "pages/poison.h"

enum bug_kind {
	BUG_OVERFLOW,
	BUG_UNDERFLOW,
	BUG_USE_AFTER_FREE,
	BUG_DOUBLE_FREE,
	BUG_INVALID_FREE,
	BUG_WILD_ACCESS,
};

struct bug {
	enum bug_kind kind;
	const char *address;
	const char *block; /* NULL if it is not known, and then so is the rest */
	size_t size;
	const struct trace *allocated, *freed;
};

/* For a bug that malloc or free has found. */
__cold __noreturn void report_bug_and_abort(const struct bug *bug);
/* From the handler of the signal that this @access has caused. A repeat is not printed. */
__cold void report_bug_at_fault(const struct bug *bug, const char *access);

#endif
