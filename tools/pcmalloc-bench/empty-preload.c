// SPDX-License-Identifier: MIT
/* The baseline of the startup workload: a library that links liburcu and does nothing. */

/* Tells the worker that this library is not meant to replace malloc. */
const char pcmalloc_bench_empty_preload = 1;
