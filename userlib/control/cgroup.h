/* SPDX-License-Identifier: MIT */
/* The memory limits of cgroup v2. */
#ifndef CONTROL_CGROUP_H
#define CONTROL_CGROUP_H

#include "base/compiler.h"

struct cgroup_memory {
	u64 limit; /* the lower of memory.high and memory.max */
	u64 used; /* by all its processes, less the pages that the kernel can simply drop */
};

/*
 * Of this process's cgroup and its ancestors, finds the one with the least room left; false if
 * none has a limit. Takes /proc and /sys under @root, which is "" except in tests. Neither
 * allocates nor keeps a descriptor.
 */
bool cgroup_memory_read(const char *root, struct cgroup_memory *tightest);

#endif
