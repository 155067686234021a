/* SPDX-License-Identifier: MIT */
/* pcmalloc's options, in jemalloc's terms. */
#ifndef API_JEMALLOC_SETTINGS_H
#define API_JEMALLOC_SETTINGS_H

#include "options/table.h"
#include "pages/retention.h"

/* jemalloc's "never" maps to the longest time that the decay option takes. */
#define DECAY_NEVER (-1)

const struct option_info *decay_option(enum stage stage);

static inline u64 decay_to_jemalloc(const struct option_info *info, u64 ms)
{
	return ms == info->max ? (u64)DECAY_NEVER : ms;
}

static inline const char *dss_word(bool used)
{
	return used ? "primary" : "disabled";
}

#endif
