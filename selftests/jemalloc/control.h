/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_JEMALLOC_CONTROL_H
#define SELFTESTS_JEMALLOC_CONTROL_H

#include "load.h"
#include "process.h"

#include <jemalloc/jemalloc.h>

#define READ(type, name)                                              \
	({                                                            \
		type value_;                                          \
		size_t size_ = sizeof(value_);                        \
		check_eq(mallctl(name, &value_, &size_, NULL, 0), 0); \
		value_;                                               \
	})

#define WRITE(type, name, value) mallctl(name, NULL, NULL, &(type){ value }, sizeof(type))

static inline int command(const char *name)
{
	return mallctl(name, NULL, NULL, NULL, 0);
}

static inline int arena_command(unsigned int arena, const char *verb)
{
	char name[64];

	snprintf(name, sizeof(name), "arena.%u.%s", arena, verb);
	return command(name);
}

static inline size_t allocated_now(void)
{
	check_eq(WRITE(u64, "epoch", 1), 0);
	return READ(size_t, "stats.allocated");
}

#endif
