// SPDX-License-Identifier: MIT
/* The blocks whose stacks the library keeps: sampled ones and guarded ones. */
#include "../commands.h"
#include "address_search.h"

static void read_frames(struct search *search, struct call_stack *stack, u64 frames, u64 depth)
{
	struct record copy =
		search_fetch(search, frames, min_size(depth, PROFILE_DEPTH_MAX) * sizeof(u64));

	for (u64 at = 0; at < copy.size; at += sizeof(u64))
		stack->frames[stack->depth++] = record_number(record_slice(copy, at, sizeof(u64)));
	record_free(copy);
}

static u64 profile_buckets(struct search *search)
{
	return search_get(search, search_value(search, VARIABLE_PROFILE), FIELD_PROFILE_BUCKETS);
}

/* Every chain is followed, so that the library's hash is no part of the format. */
bool search_samples(struct search *search)
{
	const struct layout_entry *array = search_entry(search, FIELD_BUCKETS_BLOCKS);
	u64 buckets = profile_buckets(search), stack = 0;
	struct record chains = search_fetch(search, buckets + array->value,
					    buckets ? (u64)array->size * array->count : 0);

	for (u64 at = 0; !stack && at < chains.size; at += array->size)
		for (u64 entry = record_number(record_slice(chains, at, array->size));
		     entry && !stack; entry = search_get(search, entry, FIELD_SAMPLED_NEXT))
			if (search_get(search, entry, FIELD_SAMPLED_BLOCK) ==
			    search->finding->start)
				stack = search_get(search, entry, FIELD_SAMPLED_STACK);
	record_free(chains);
	if (stack)
		read_frames(search, &search->finding->allocated,
			    stack + search_value(search, VALUE_SAMPLE_FRAMES_START),
			    search_get(search, stack, FIELD_SAMPLE_DEPTH));
	return stack;
}

static void read_trace(struct search *search, struct call_stack *stack, u64 trace)
{
	const struct layout_entry *frames = search_entry(search, FIELD_TRACE_FRAMES);

	stack->thread = search_get(search, trace, FIELD_TRACE_THREAD);
	if (stack->thread)
		read_frames(search, stack, trace + frames->value,
			    min_size(search_get(search, trace, FIELD_TRACE_DEPTH), frames->count));
}

bool search_guarded(struct search *search)
{
	struct finding *finding = search->finding;
	u64 pool = search_get(search, 0, VARIABLE_GUARD_POOL), table, owner, record, state;

	if (!pool || !search_claim(search, PLACE_GUARD_POOL, pool,
				   search_value(search, VALUE_GUARD_POOL_BYTES)))
		return false;
	table = search_get(search, 0, VARIABLE_GUARD_TABLE);
	owner = search_element(search, table, FIELD_GUARD_OWNERS,
			       (search->address - pool) /
				       (search_value(search, VALUE_PAGE_BYTES) ?: 1));
	record = search_index(search, table, FIELD_GUARD_RECORDS, owner - 1);
	state = owner ? search_get(search, record, FIELD_GUARDED_STATE) : 0;
	if (!owner || state == search_value(search, VALUE_GUARD_UNUSED))
		return true;
	finding->place = PLACE_GUARDED;
	finding->start = search_get(search, record, FIELD_GUARDED_BLOCK);
	finding->size = search_get(search, record, FIELD_GUARDED_BYTES);
	finding->state = state == search_value(search, VALUE_GUARD_LIVE)  ? BLOCK_IN_USE :
			 state == search_value(search, VALUE_GUARD_FREED) ? BLOCK_FREE :
									    BLOCK_CHANGING;
	read_trace(search, &finding->allocated,
		   record + search_value(search, FIELD_GUARDED_ALLOCATED));
	if (finding->state == BLOCK_FREE)
		read_trace(search, &finding->freed,
			   record + search_value(search, FIELD_GUARDED_FREED));
	return true;
}

bool search_profile_metadata(struct search *search)
{
	u64 buckets = profile_buckets(search), table = search_get(search, 0, VARIABLE_GUARD_TABLE);

	return (buckets &&
		search_claim_metadata(search, "the profile's index", buckets,
				      layout_span(search->target->layout, STRUCT_BUCKETS))) ||
	       (table &&
		search_claim_metadata(search, "the table of guarded blocks", table,
				      layout_span(search->target->layout, STRUCT_GUARD_TABLE)));
}
