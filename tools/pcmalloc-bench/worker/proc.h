/* SPDX-License-Identifier: MIT */
#ifndef BENCH_PROC_H
#define BENCH_PROC_H

#include <sys/types.h>

/* The most child processes that a workload may fork. */
#define MAX_CHILDREN 16

/* The value of the line "@name: N kB" in the /proc file @path, in bytes. Exits without one. */
double proc_bytes(const char *path, const char *name);
/* The memory of a process and its @children, with each page that they share counted once. */
double proc_pss_bytes(pid_t parent, const pid_t *children, size_t count);

#endif
