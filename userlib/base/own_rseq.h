/* SPDX-License-Identifier: MIT */
/* An rseq area of our own for each thread, where libc registers none: musl, and glibc before 2.35. */
#ifndef BASE_OWN_RSEQ_H
#define BASE_OWN_RSEQ_H

#include "base/cpu.h"

/*
 * At start-up: registers the calling thread, and if that works lets the others follow. @tunables is
 * GLIBC_TUNABLES, or NULL. If rseq was @asked_for, a seccomp filter is taken to allow it.
 */
bool own_rseq_start(const char *tunables, bool asked_for);

/* For a thread that has no area. NULL if it cannot have one now. */
struct rseq_area *own_rseq_register(void);

/* First in a new thread. On musl, lets it register even while it has cancellation disabled. */
void own_rseq_thread_begins(void);

#endif
