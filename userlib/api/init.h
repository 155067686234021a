/* SPDX-License-Identifier: MIT */
/* Start-up and exit. */
#ifndef API_INIT_H
#define API_INIT_H

#include "base/compiler.h"

extern __hidden bool initialized;

void init_slow(void);

/* For the constructor and the destructor: these call the loader, or allocate. */
void spawn_init(void);
__cold void stats_prepare_for_exit(void);
__cold void stats_print_at_exit(void);

/* Makes libc's own malloc lead to ours. The prefixed library and musl's go without. */
__hidden __attribute__((weak)) void libc_table_redirect(void);

/* Reads MALLOC_CONF. Only libpcmalloc-jemalloc.so defines it. */
struct option_loader;
__hidden __attribute__((weak)) void load_jemalloc_options(struct option_loader *loader);
#define is_jemalloc_library() (load_jemalloc_options != NULL)

/* The first call may come before any constructor, and from inside libc or the loader. */
static inline void ensure_initialized(void)
{
	if (unlikely(!load_acquire(initialized)))
		init_slow();
}

#endif
