// SPDX-License-Identifier: MIT
#include "cache/cache.h"
#include "control/gates.h"
#include "options/options.h"
#include "pages/chunk.h"
#include "profile/hooks.h"
#include "profile/sampler.h"

struct gates gates;

/* Without the lock, one update could reopen a gate that a later one has closed. */
void gates_update(void)
{
	static struct lock gates_lock;
	size_t limit;
	bool plain, locked = cache_mode == CACHE_FALLBACK;

	lock(&gates_lock, RANK_GATES);
	plain = !option(junk) && !option(check) && !hooks_active();
	limit = plain && !option(zero) && !option(sysv) ? SMALL_MAX + 1 : 0;
	store_release(gates.malloc_limit, !locked && !sampler_active() ? limit : 0);
	store_release(gates.sampling_limit, !locked && sampler_active() ? limit : 0);
	store_release(gates.free_mask, !locked && plain ? CHUNK_BYTES - PAGE_BYTES : 0);
	store_release(gates.fallback_limit, locked && !sampler_active() ? limit : 0);
	store_release(gates.fallback_mask, locked && plain ? CHUNK_BYTES - PAGE_BYTES : 0);
	unlock(&gates_lock, RANK_GATES);
}
