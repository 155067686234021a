/* SPDX-License-Identifier: MIT */
/* What the helper thread inherits from its creator, compared with how the process was started. */
#ifndef CONTROL_INHERITED_H
#define CONTROL_INHERITED_H

#include "base/compiler.h"

/* At start-up. */
void inherited_note_origin(void);

/* Whether the program has put this thread under a seccomp filter, which may kill for any call. */
bool inherited_filter(void);

/* Gives up a real-time policy, a changed nice value and a single CPU, as far as it is allowed. */
void inherited_undo_scheduling(void);

#endif
