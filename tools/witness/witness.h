/* SPDX-License-Identifier: MIT */
/*
 * "pcmalloc compare" preloads the witness in front of each allocator. When a program starts, the
 * witness appends "LIBRARY\tPROGRAM\n" to the log: whose malloc the program has, and its own path.
 * LIBRARY is empty if malloc is built into the program.
 */
#ifndef WITNESS_H
#define WITNESS_H

#define WITNESS_LIBRARY "pcmalloc-compare-witness.so"
#define WITNESS_LOG_VARIABLE "PCMALLOC_COMPARE_LOG"

#endif
