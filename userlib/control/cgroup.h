/* SPDX-License-Identifier: MIT */
/* The memory limits of cgroup v2 and v1. */
#ifndef CONTROL_CGROUP_H
#define CONTROL_CGROUP_H

#include "base/compiler.h"

/*
 * The lowest limit of this process's cgroup and its ancestors; 0 if there is none. It opens and
 * closes files, and does not allocate. /proc and /sys are under @root, which is "" except in tests.
 */
size_t cgroup_memory_limit(const char *root);

#endif
