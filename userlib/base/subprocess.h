/* SPDX-License-Identifier: MIT */
/* Runs a job in a child process that the program does not notice, while the caller sleeps. */
#ifndef BASE_SUBPROCESS_H
#define BASE_SUBPROCESS_H

#include "base/compiler.h"

/*
 * The child has a copy of the descriptor table, so @job can open files without taking a number that
 * another thread counts on, and need not close them. With @share_memory it runs on the caller's
 * memory and thread-local variables, else on a copy. It must not allocate or lock. Returns false if
 * it could not be started, or was killed part of the way. May change errno.
 */
bool subprocess_run(void (*job)(void *context), void *context, bool share_memory);

#endif
