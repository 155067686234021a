/* SPDX-License-Identifier: MIT */
/*
 * A target's memory, by its library's own description (stats/layout.h). The library may be of
 * another release, so the command uses no offset, size or constant of its own build on a target.
 */
#ifndef TOOL_DESCRIPTION_H
#define TOOL_DESCRIPTION_H

#include <stdlib.h>

#include "target.h"

/* Fills @layout from the @entries after the anchor's header. NULL, or what is wrong with them. */
const char *description_read(const struct target *target, u64 anchor_address, u64 entries,
			     struct layout_entry layout[LAYOUT_COUNT]);

static inline bool target_knows(const struct target *target, enum layout_name name)
{
	return target->layout[name].count;
}

/* A constant, a variable's address or a field's offset. */
static inline u64 target_value(const struct target *target, enum layout_name name)
{
	return target->layout[name].value;
}

/* Makes the target fail unless its library describes all the names that @purpose takes. */
#define target_require(target, purpose, ...) \
	target_require_all(target, purpose, (const enum layout_name[]){ __VA_ARGS__, LAYOUT_COUNT })
bool target_require_all(const struct target *target, const char *purpose,
			const enum layout_name *names);

/*
 * @name is a field of the structure at @address, or a variable if that is 0. What is not described
 * reads as zero. Like target_read(), these return false without making the target fail.
 */
bool target_read_element(const struct target *target, u64 address, enum layout_name name,
			 size_t index, u64 *number);

static inline bool target_read_number(const struct target *target, u64 address,
				      enum layout_name name, u64 *number)
{
	return target_read_element(target, address, name, 0, number);
}

/* All the fields of @group in one read. The caller frees the copy, which is empty on failure. */
bool target_read_struct(const struct target *target, u64 address, enum layout_name group,
			struct record *copy);
bool target_read_record(const struct target *target, u64 address, size_t size, struct record *copy);

static inline u64 target_get(const struct target *target, struct record record,
			     enum layout_name field)
{
	return record_get(record, &target->layout[field]);
}

static inline void record_free(struct record copy)
{
	free((void *)copy.bytes);
}

/* In the field's own width. Fails as target_write() does. */
bool target_write_element(const struct target *target, u64 address, enum layout_name name,
			  size_t index, u64 number);

static inline bool target_write_number(const struct target *target, u64 address,
				       enum layout_name name, u64 number)
{
	return target_write_element(target, address, name, 0, number);
}

#endif
