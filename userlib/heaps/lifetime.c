// SPDX-License-Identifier: MIT
#include "base/meta.h"
#include "heaps/lifetime.h"
#include "pages/demand.h"

struct arena *arena_create(struct source *source)
{
	struct arena *arena;

	lock(&arenas_lock, RANK_ARENAS);
	arena = arena_add(source, false, 0);
	unlock(&arenas_lock, RANK_ARENAS);
	rcu_poll();
	return arena;
}

void arena_vacate(struct arena *arena)
{
	lock(&vacate_lock, RANK_VACATE);
	WRITE_ONCE(arena->pages.source, NULL);
	meta_vacate(arena, sizeof(*arena));
	demand_add_heaps(-1);
	unlock(&vacate_lock, RANK_VACATE);
}

void arena_reuse(struct arena *arena, struct source *source)
{
	meta_reuse(sizeof(*arena));
	arena_occupy(arena, source);
}
