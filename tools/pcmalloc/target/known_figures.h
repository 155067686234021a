/* SPDX-License-Identifier: MIT */
#ifndef TOOL_KNOWN_FIGURES_H
#define TOOL_KNOWN_FIGURES_H

#include "stats/layout.h"
#include "stats/snapshot.h"

/* Zeroes, and marks as unknown, each figure that rests on something that @layout lacks. */
void forget_undescribed(struct snapshot *snapshot, const struct layout_entry *layout);

#endif
