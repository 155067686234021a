/* SPDX-License-Identifier: MIT */
/*
 * Runs a job that opens files, without taking a number in the program's descriptor table. Another
 * thread may count on getting the lowest free number, or dup2() onto the one that we were given.
 */
#ifndef STATS_DEPUTY_H
#define STATS_DEPUTY_H

#include "base/compiler.h"

/*
 * @job runs on the caller's memory and thread-local variables while the caller sleeps. It must not
 * allocate or lock, and need not close what it opens. Returns false if it could not be started, or
 * was killed part of the way. May change errno.
 */
bool deputy_run(void (*job)(void *context), void *context);

#endif
