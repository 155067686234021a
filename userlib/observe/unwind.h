/* SPDX-License-Identifier: MIT */
#ifndef OBSERVE_UNWIND_H
#define OBSERVE_UNWIND_H

#include "base/compiler.h"

/*
 * Fills @frames with this thread's return addresses, from @caller outwards, and returns how many:
 * at least one and at most @limit.
 */
size_t unwind_stack(u64 *frames, size_t limit, const void *caller);

#endif
