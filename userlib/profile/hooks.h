/* SPDX-License-Identifier: MIT */
/* The program's allocation and free hooks. Call them with no lock held. */
#ifndef PROFILE_HOOKS_H
#define PROFILE_HOOKS_H

#include <pcmalloc.h>

#include "base/compiler.h"

extern __hidden unsigned int hooks_installed;

static inline bool hooks_active(void)
{
	return READ_ONCE(hooks_installed);
}

int hooks_add(const struct pcmalloc_hooks *hooks);
int hooks_remove(const struct pcmalloc_hooks *hooks);

/* Both ignore NULL. */
void hooks_allocated(void *block, size_t size);
void hooks_freeing(void *block);

/* Between these, the thread calls no hook. */
void hooks_pause(void);
void hooks_resume(void);

#endif
