/* SPDX-License-Identifier: MIT */
#ifndef PROFILE_UNWIND_H
#define PROFILE_UNWIND_H

#include "base/compiler.h"

/* Stores up to @limit return addresses, from the allocator's caller outwards. Returns how many. */
size_t unwind_stack(u64 *frames, size_t limit);

/* The same in a signal handler, from the instruction that the signal interrupted. */
size_t unwind_interrupted(u64 *frames, size_t limit);

#endif
