/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_UNITS_FIXTURE_H
#define SELFTESTS_UNITS_FIXTURE_H

#include "api/init.h"
#include "arena/block.h"
#include "arena/placement.h"
#include "arena/purge.h"
#include "arena/runs.h"
#include "heaps/lifetime.h"
#include "load.h"

/* An arena that nothing but the test uses. */
static inline struct arena *new_arena(void)
{
	struct arena *arena;

	ensure_initialized();
	arena = arena_create(&anonymous_source);
	check(arena, "no arena");
	return arena;
}

static inline char *take_pages(struct arena *arena, size_t pages)
{
	const struct run_request request = { .size = pages * PAGE_BYTES, .kind = DENSITY_UNKNOWN };
	struct run *run = run_alloc(arena, &request);

	check(run, "no run of %zu pages", pages);
	return run_address(run);
}

static inline void give_pages(void *block)
{
	struct run *run = run_of(block);

	runs_free(&run, 1);
}

static inline char *take_written(struct arena *arena, size_t pages)
{
	return memset(take_pages(arena, pages), 1, pages * PAGE_BYTES);
}

static inline void need_small_pages(void)
{
	if (getpagesize() != PAGE_BYTES)
		skip("the counts are exact only with 4 KiB pages");
}

static inline void *do_nothing(void *arg)
{
	return arg;
}

/* Locks are skipped until a process has had a thread. */
static inline void become_threaded(void)
{
	run_threads(1, do_nothing);
}

static inline bool is_mapped(const void *address)
{
	return !msync((void *)address, 1, MS_ASYNC);
}

/* All but the one in which each arena grows. */
static inline void check_all_chunks_retired(void)
{
	size_t growing = 0;
	struct arena *arena;

	for (unsigned int i = 0; (arena = arena_at(i)); i++)
		if (arena->pages.growing)
			growing += arena->pages.growing->mapped_pages * PAGE_BYTES;
	check_eq(chunk_mapped_bytes, growing);
}

#endif
