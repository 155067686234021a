/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_LIMIT_H
#define SELFTESTS_LIMIT_H

#include <pcmalloc.h>

#include "load.h"
#include "process.h"

/* Decay is so slow that only the limit can bring memory back. */
#define HOARD "dirty_ratio:10000,dirty_decay:1h,"

/* Whether 3 MiB of blocks that no cache takes stay resident once freed. Under pressure, next to nothing does. */
static inline bool keeps_free_pages(void)
{
	void *list = list_grow(NULL, 3 * MiB, 512 * KiB);
	size_t full = rss();

	list_free(list);
	return rss() + MiB > full;
}

#endif
