/* SPDX-License-Identifier: MIT */
/*
 * The pages of freed huge blocks, which stay mapped for the next ones. A spare is a whole former
 * block, or what lies beyond a shorter block that took its front and can grow into it. They belong
 * to the page heap's lock, and are valid at every moment, so a fork at worst loses one.
 */
#ifndef ARENA_SPARES_H
#define ARENA_SPARES_H

#include "arena/size_class.h"

/* Each is a mapping, and all are searched. */
#define NR_SPARES 32

struct spare {
	char *start;
	size_t pages; /* 0 for a vacant entry */
	u32 freed_at; /* by the page heap's clock */
};

struct spares {
	struct spare entries[NR_SPARES];
};

size_t spares_pages(const struct spares *spares);
/* Joins it to a spare that follows. False if there is no room. */
bool spares_add(struct spares *spares, char *start, size_t pages, u32 now);

/* These return NULL if there is none. */
struct spare *spares_at(struct spares *spares, const char *start);
struct spare *spares_oldest(struct spares *spares);
/* Of those at a multiple of @alignment, the shortest that has @pages, or else the longest. */
struct spare *spares_best_fit(struct spares *spares, size_t pages, size_t alignment);

/* Both take up to @pages, and return how many. */
size_t spare_take_front(struct spare *spare, size_t pages);
size_t spare_take_back(struct spare *spare, size_t pages);

#endif
