/* SPDX-License-Identifier: MIT */
/* Pointers by name, in a balanced tree that starts out as NULL and only grows. */
#ifndef COMMON_MAP_H
#define COMMON_MAP_H

#include <search.h>

#include "array.h"

struct map_entry {
	char *key;
	void *value;
};

static inline int map_order(const void *a, const void *b)
{
	return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

/* Where the value of @key is kept, which is NULL at first. Takes over @key. */
static inline void **map_slot(void **map, char *key)
{
	struct map_entry *entry = zeroed_array(1, sizeof(*entry)), **found;

	entry->key = key;
	found = tsearch(entry, map, map_order);
	if (!found)
		errx(EXIT_FAILURE, "out of memory");
	if (*found != entry) {
		free(key);
		free(entry);
	}
	return &(*found)->value;
}

static inline void map_free_entry(void *pointer)
{
	struct map_entry *entry = pointer;

	free(entry->key);
	free(entry->value);
	free(entry);
}

/* Frees the values too. */
static inline void map_free(void *map)
{
	tdestroy(map, map_free_entry);
}

#endif
