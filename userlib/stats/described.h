/* SPDX-License-Identifier: MIT */
/* The declarations of all that stats/layout.h names. The command has no need of them. */
#ifndef STATS_DESCRIBED_H
#define STATS_DESCRIBED_H

#include "arena/arena.h"
#include "base/meta.h"
#include "cache/cache.h"
#include "debug/guard.h"
#include "pages/directory.h"
#include "profile/sampler.h"
#include "profile/samples.h"
#include "stats/layout.h"
#include "stats/mailbox_format.h"
#include "stats/rounding.h"

#define LAYOUT_TYPE_ENTRIES LAYOUT_TYPES(LAYOUT_STRUCT, LAYOUT_FIELD, LAYOUT_ARRAY, LAYOUT_VALUE)

#endif
