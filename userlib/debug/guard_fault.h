/* SPDX-License-Identifier: MIT */
/* Hearing of faults in the pool, ahead of whatever the program does about SIGSEGV. */
#ifndef DEBUG_GUARD_FAULT_H
#define DEBUG_GUARD_FAULT_H

#include <signal.h>

/* Puts our handler in front, unless it is there or nothing has been guarded. Signal-safe. */
void guard_fault_watch(void);

/* If @action is one of our handlers, changes it to the program's own that it stands for. */
void guard_fault_unwrap(struct sigaction *action);

#endif
