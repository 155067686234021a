/* SPDX-License-Identifier: MIT */
/*
 * "pcmalloc compare" preloads the probe in front of each allocator. When a program starts, the
 * probe appends "LIBRARY\tPROGRAM\n" to the log: whose malloc the program has, and its own path.
 * LIBRARY is empty if malloc is built into the program.
 */
#ifndef PROBE_H
#define PROBE_H

/* The portable bundle was released with this name in it. */
#define PROBE_LIBRARY "pcmalloc-compare-witness.so"
#define PROBE_LOG_VARIABLE "PCMALLOC_COMPARE_LOG"

#endif
