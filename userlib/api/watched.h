/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are watched for bugs: guarded ones, and with the option "check" all others but those
 * of explicit heaps, which can vanish without a free(). Their usable size is the size asked for.
 */
#ifndef API_WATCHED_H
#define API_WATCHED_H

#include "api/general.h"
#include "api/init.h"
#include "profile/profile.h"

#pragma weak option_load_foreign

/*
 * Never 0, which as a usable size means no block. And jemalloc's programs may use all that
 * nallocx() promises, without asking about the block.
 */
static inline size_t watched_size_for(const struct request *request)
{
	return option_load_foreign ? block_rounded_size(request->size, request->alignment) :
				     max_size(request->size, 1);
}

static inline bool wants_red_zone(const struct request *request)
{
	return option(check) && !request->arena;
}

/* A long block that is growing would be copied at every step. */
static inline bool may_be_guarded(const struct request *request)
{
	return !request->arena && !(request->growing && request->size > SMALL_MAX);
}

#endif
