/* SPDX-License-Identifier: MIT */
/* Memory for the allocator's own structures, other than chunk headers. */
#ifndef BASE_META_H
#define BASE_META_H

#include "base/compiler.h"

/* Mapped here and now. Pages that were never written are not resident. */
extern __hidden size_t meta_bytes;

/* Zeroed whole pages, or NULL. */
void *meta_alloc(size_t size);
void meta_free(void *memory, size_t size);

/* Gives the pages back but keeps the addresses, which read as zero until meta_reuse(). */
void meta_vacate(void *memory, size_t size);
void meta_reuse(size_t size);

#endif
