/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_JEMALLOC_CONTROL_H
#define SELFTESTS_JEMALLOC_CONTROL_H

#include <stdarg.h>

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

/* The name lasts until this thread's next call. */
__printf(1, 2) static inline const char *named(const char *format, ...)
{
	static __thread char name[96];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	return name;
}

static inline int arena_command(unsigned int arena, const char *verb)
{
	return command(named("arena.%u.%s", arena, verb));
}

/* As of the last epoch. */
static inline size_t arena_figure(unsigned int arena, const char *figure)
{
	return READ(size_t, named("stats.arenas.%u.%s", arena, figure));
}

static inline int flags_for(unsigned int arena)
{
	return MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
}

static inline void refresh(void)
{
	check_eq(WRITE(u64, "epoch", 1), 0);
}

/* Leaves @arena with about @size bytes of dirty pages, if it keeps them. */
static inline void soil(unsigned int arena, size_t size)
{
	dallocx(opaque(memset(mallocx(size, flags_for(arena)), 1, size)), flags_for(arena));
}

static inline size_t free_pages_now(unsigned int arena)
{
	refresh();
	return arena_figure(arena, "pdirty") + arena_figure(arena, "pmuzzy");
}

static inline size_t allocated_now(void)
{
	refresh();
	return READ(size_t, "stats.allocated");
}

static inline size_t bin_figure(unsigned int arena, unsigned int bin, const char *figure)
{
	return READ(size_t, named("stats.arenas.%u.bins.%u.%s", arena, bin, figure));
}

#endif
