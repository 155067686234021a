/* SPDX-License-Identifier: MIT */
/* The contents of a dump. */
#ifndef PROFILE_DUMP_TEXT_H
#define PROFILE_DUMP_TEXT_H

#include "base/compiler.h"

/* Writes the profile to @fd, and returns 0 or an errno. One thread at a time. */
int dump_text_write(long fd, u64 run);

#endif
