/* SPDX-License-Identifier: MIT */
/* Taking a sleeping process's lazily freed pages from outside. */
#ifndef TOOL_PAGEOUT_H
#define TOOL_PAGEOUT_H

#include "../target/target.h"

/* Returns NULL, or what stood in the way. The target may also fail. */
const char *page_out_lazy(struct target *target);

#endif
