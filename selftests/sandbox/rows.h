/* SPDX-License-Identifier: GPL-2.0 */
/* The table of system calls in docs/sandboxes.md. rows.awk makes the definition. */
#ifndef SELFTESTS_ROWS_H
#define SELFTESTS_ROWS_H

#include <stddef.h>
#include <sys/syscall.h>

struct listed_call {
	const char *when;
	int call;
};

extern const struct listed_call listed[];
extern const size_t listed_count;

#endif
