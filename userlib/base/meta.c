// SPDX-License-Identifier: MIT
#include <string.h>

#include "base/meta.h"
#include "base/os.h"

size_t meta_bytes;

void *meta_alloc(size_t size)
{
	void *memory;

	size = round_up(size, os_page_size);
	memory = os_map(size);
	if (!memory)
		return NULL;
	/* Neighbours merge into one mapping, which is sparse and must not get huge pages. */
	os_advise(memory, size, MADV_NOHUGEPAGE);
	__atomic_add_fetch(&meta_bytes, size, __ATOMIC_RELAXED);
	return memory;
}

void meta_free(void *memory, size_t size)
{
	size = round_up(size, os_page_size);
	__atomic_sub_fetch(&meta_bytes, size, __ATOMIC_RELAXED);
	os_unmap(memory, size);
}

void meta_vacate(void *memory, size_t size)
{
	size = round_up(size, os_page_size);
	__atomic_sub_fetch(&meta_bytes, size, __ATOMIC_RELAXED);
	if (!os_discard(memory, size) || !os_discards_are_real())
		memset(memory, 0, size);
}

void meta_reuse(size_t size)
{
	__atomic_add_fetch(&meta_bytes, round_up(size, os_page_size), __ATOMIC_RELAXED);
}
