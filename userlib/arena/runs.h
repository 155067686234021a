/* SPDX-License-Identifier: MIT */
/* Runs of pages, for bins and as large blocks: the page heap's locking, and what must follow it. */
#ifndef ARENA_RUNS_H
#define ARENA_RUNS_H

#include "arena/arena.h"
#include "pages/take.h"

/* The most runs to take under one hold of the lock. */
#define RUNS_BATCH_MAX 32
/* In place of a count: a lock was stalled, and the caller would rather go elsewhere. */
#define STALLED SIZE_MAX

/* Between 1 and @count runs, or 0 if memory has run out. Unless @may_sleep, it may be STALLED. */
size_t runs_try_alloc(struct arena *arena, const struct run_request *request, struct run **runs,
		      size_t count, bool may_sleep);
/* One run from @arena or a stand-in, or NULL. */
struct run *run_alloc(struct arena *arena, const struct run_request *request);

/* Runs of any arenas that nobody uses any more: at most BATCH_MAX. */
void runs_free(struct run **runs, size_t count);
/* The same for runs of @arena alone, but leaves purge_if_due() to the caller. Returns their pages. */
size_t runs_put_back(struct arena *arena, struct run **runs, size_t count);

/* To @size usable bytes: in place, or not at all. */
bool run_resize(struct run *run, size_t size);

static inline bool is_large_block(const struct run *run, const void *block)
{
	return run->kind == RUN_LARGE && large_block(run) == block && !READ_ONCE(run->freed);
}

/* False if it was freed already, even by another thread at this very moment. */
static inline bool large_mark_freed(struct run *run)
{
	if (process_never_threaded() && !run->freed) {
		run->freed = true;
		return true;
	}
	return !__atomic_exchange_n(&run->freed, true, __ATOMIC_RELAXED);
}

#endif
