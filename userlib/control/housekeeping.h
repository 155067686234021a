/* SPDX-License-Identifier: MIT */
/* The work that time brings: sweeping caches and ageing free pages. Callers hold no lock. */
#ifndef CONTROL_HOUSEKEEPING_H
#define CONTROL_HOUSEKEEPING_H

#include "base/compiler.h"

/* Does what is due. Returns the milliseconds until it should run again. */
u64 housekeeping_run(bool in_helper);

/* For the slow paths of malloc and free. They do the work where there is no purge thread. */
void housekeeping_poll(void);

/* Drains every cache and gives back every free page. Returns whether there were any. */
bool housekeeping_trim(void);

#endif
