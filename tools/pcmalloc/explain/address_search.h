/* SPDX-License-Identifier: MIT */
/*
 * One search for an address. It reads the target only through the library's description of itself,
 * and bounds every loop, since a core's memory may hold anything.
 */
#ifndef TOOL_EXPLAIN_ADDRESS_SEARCH_H
#define TOOL_EXPLAIN_ADDRESS_SEARCH_H

#include "../target/description.h"
#include "address.h"

/* Far more than a heap with every arena and cache needs. It ends any cycle. */
#define SEARCH_READS_MAX (4 * MiB)
#define SEARCH_BYTES_MAX (2 * GiB)

struct search {
	const struct target *target;
	u64 address;
	struct finding *finding;
	u64 reads, bytes;
	bool failed; /* from then on, all reads give zero */
};

/* Without an entry that the search needs, a free block might seem in use. So the target fails. */
const struct layout_entry *search_entry(struct search *search, enum layout_name name);

/* A copy that the caller frees with record_free(). It is empty on failure. */
struct record search_fetch(struct search *search, u64 address, u64 size);
/* With a @base of 0, @name is a variable's. */
u64 search_element(struct search *search, u64 base, enum layout_name name, u64 index);
/* An element of an array of 64-bit words or of pointers. */
u64 search_word(struct search *search, u64 array, u64 index);

static inline u64 search_get(struct search *search, u64 base, enum layout_name name)
{
	return search_element(search, base, name, 0);
}

static inline u64 search_value(struct search *search, enum layout_name name)
{
	return search_entry(search, name)->value;
}

static inline u64 search_field(struct search *search, struct record record, enum layout_name name)
{
	return record_get(record, search_entry(search, name));
}

/* The address of an element of an array. */
static inline u64 search_index(struct search *search, u64 base, enum layout_name name, u64 index)
{
	const struct layout_entry *array = search_entry(search, name);

	return base + array->value + index * array->size;
}

/* If the address is in the range, takes that for the answer. */
static inline bool search_claim(struct search *search, enum place place, u64 start, u64 size)
{
	if (search->failed || search->address - start >= size)
		return false;
	search->finding->place = place;
	search->finding->start = start;
	search->finding->size = size;
	return true;
}

static inline bool search_claim_metadata(struct search *search, const char *record, u64 start,
					 u64 size)
{
	search->finding->record = record;
	return search_claim(search, PLACE_METADATA, start, size);
}

/* Each of these is true if it has found the address. */
bool search_chunk(struct search *search, u64 chunk, u64 arena);
bool search_guarded(struct search *search);
bool search_profile_metadata(struct search *search);
/* Adds the stack of the block that was found, if it is in the profile. */
bool search_samples(struct search *search);

#endif
