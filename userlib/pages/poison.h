/* SPDX-License-Identifier: MIT */
/* Catching misuse. With the option "check", all free memory that is resident holds POISON_FREE. */
#ifndef PAGES_POISON_H
#define PAGES_POISON_H

#include <string.h>

#include "options/options.h"
#include "pages/chunk.h"
#include "pages/source.h"

#define POISON_FREE 0x5a
#define POISON_NEW 0xa5

enum misuse {
	MISUSE_BAD_FREE,
	MISUSE_WRITE_AFTER_FREE,
};

/* Called first, perhaps under a lock. It aborts with a fuller report, or returns if it has none. */
typedef void misuse_explainer(enum misuse misuse, const void *address);
void poison_set_explainer(misuse_explainer *explain);

/* Aborts with the likely reason why @block, which lies in a chunk, is not a live block. */
__cold __noreturn void report_bad_block(const void *block);
__cold __noreturn void report_double_free(const void *block);
__cold __noreturn void report_interior_block(const void *block);
__cold __noreturn void report_foreign_block(const void *block);

/* Aborts if the program has written to this free memory. */
void poison_check(const void *start, size_t size);
void poison_check_dirty(const struct chunk *chunk, size_t page, size_t pages);

static inline void poison_freed(void *start, size_t size)
{
	if (unlikely(option(junk) || option(check)) && !source_lost(chunk_of(start)->source))
		memset(start, POISON_FREE, size);
}

static inline void poison_check_pages(const struct chunk *chunk, size_t page, size_t pages)
{
	if (unlikely(option(check)))
		poison_check_dirty(chunk, page, pages);
}

#endif
