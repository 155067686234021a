/* SPDX-License-Identifier: MIT */
/* The barrier that restarts every sequence under way in this process. */
#ifndef CACHE_FENCE_H
#define CACHE_FENCE_H

#include <linux/membarrier.h>

#include "base/syscall.h"

/*
 * Fails before Linux 5.10. It is free while the process has one thread, and would wait for a kernel
 * grace period later. Children of fork() inherit it.
 */
static inline bool fence_register(void)
{
	return !raw_syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ);
}

/* A process that CRIU has restored may have lost its registration. */
static inline bool fence_all_threads(void)
{
	return !raw_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ) ||
	       (fence_register() &&
		!raw_syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ));
}

#endif
