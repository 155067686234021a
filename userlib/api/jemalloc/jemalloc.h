/* SPDX-License-Identifier: MIT */
/* jemalloc 5's public interface, as its manual gives it. Programs use jemalloc's own header. */
#ifndef API_JEMALLOC_JEMALLOC_H
#define API_JEMALLOC_JEMALLOC_H

#include "arena/size_class.h"

/* The fields of a "flags" argument. The bits in between name a thread cache. */
#define FLAGS_LG_ALIGN 0x3fU
#define FLAGS_ZERO 0x40U
#define FLAGS_ARENA_SHIFT 20 /* the index plus one */

#define ARENAS_ALL 4096
/* jemalloc counts its bins from 0. */
#define NR_BINS (NR_CLASSES - SMALLEST_CLASS)

#pragma GCC visibility push(default)

/* Defined weak, or the compiler would bind to ours and not to the program's. */
extern const char *malloc_conf;
extern void (*malloc_message)(void *context, const char *text);

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
size_t sallocx(const void *block, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
size_t nallocx(size_t size, int flags);

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
int mallctlnametomib(const char *name, size_t *mib, size_t *length);
int mallctlbymib(const size_t *mib, size_t length, void *old, size_t *old_size, void *new,
		 size_t new_size);
void malloc_stats_print(void (*write)(void *context, const char *text), void *context,
			const char *letters);

#pragma GCC visibility pop

#endif
