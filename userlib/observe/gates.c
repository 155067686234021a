// SPDX-License-Identifier: MIT
#include "arena/chunk.h"
#include "base/options.h"
#include "cache/cache.h"
#include "observe/gates.h"

struct gates gates;

void gates_update(void)
{
	bool plain = cache_mode != CACHE_FALLBACK && !option(junk) && !option(check);

	store_release(gates.malloc_limit,
		      plain && !option(zero) && !option(sysv) ? SMALL_MAX + 1 : 0);
	store_release(gates.free_mask, plain ? CHUNK_BYTES - 1 : 0);
}
