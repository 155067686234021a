/* SPDX-License-Identifier: MIT */
#ifndef BENCH_PROC_H
#define BENCH_PROC_H

/* The value of the line "@field: N kB" in the /proc file @path, in bytes. Exits without one. */
double proc_bytes(const char *path, const char *field);

#endif
