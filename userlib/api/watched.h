/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are watched for bugs: guarded ones, and with the option "check" all others but those
 * of explicit heaps, which can vanish without a free(). Their usable size is the size asked for.
 */
#ifndef API_WATCHED_H
#define API_WATCHED_H

#include "api/general.h"
#include "api/init.h"
#include "arena/block.h"
#include "debug/guard.h"
#include "debug/guard_pace.h"
#include "debug/ledger.h"
#include "profile/hooks.h"
#include "profile/samples.h"

/*
 * The usable size of a watched block. It is never 0, which would mean no block. jemalloc's clients
 * may use all that nallocx() promises, so they get the rounded size.
 */
static inline size_t watched_size_for(const struct request *request)
{
	return is_jemalloc_library() ? block_rounded_size(request->size, request->alignment) :
				       max_size(request->size, 1);
}

static inline bool wants_red_zone(const struct request *request)
{
	return option(check) && !request->arena;
}

/* A guarded block cannot grow in place, so a long one that grows would be copied at every step. */
static inline bool may_be_guarded(const struct request *request)
{
	return !request->arena && !(request->growing && request->size > SMALL_MAX);
}

/* A sampled block is small only if pages ran out. free() would miss it, so it is not recorded. */
static inline void record_sample(void *block, size_t size, size_t weight, size_t carried)
{
	if (!is_huge(block) && !guard_owns(block)) {
		if (run_of(block)->kind != RUN_LARGE)
			return;
		run_of(block)->sampled = true;
	}
	sampler_record(block, size, weight, carried);
}

/* Returns the weight that the block had. */
static inline size_t forget_sample(const void *block, const struct block_info *info)
{
	return unlikely(info->sampled || is_huge(block)) ? samples_remove(block) : 0;
}

#endif
