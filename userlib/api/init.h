/* SPDX-License-Identifier: MIT */
/* Start-up. */
#ifndef API_INIT_H
#define API_INIT_H

#include "base/compiler.h"

extern __hidden bool initialized;

void init_slow(void);

/* A library that has a further source of settings defines this. */
struct option_loader;
__hidden void option_load_foreign(struct option_loader *loader);

/* The first call may come before any constructor, and from inside libc or the loader. */
static inline void ensure_initialized(void)
{
	if (unlikely(!load_acquire(initialized)))
		init_slow();
}

#endif
