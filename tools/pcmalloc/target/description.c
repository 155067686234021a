// SPDX-License-Identifier: MIT
#include <string.h>

#include "../commands.h"
#include "description.h"

/* Far more than a library needs. They bound the work that a false description can cause. */
#define ENTRIES_MAX 4096
#define STRUCT_BYTES_MAX MiB
#define PAGE_BYTES_MIN (4 * KiB)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a narrow number starts a wide one");

#define ABSENT(name, ...) { #name, 0, 0, 0 },

static const struct layout_entry nothing_described[LAYOUT_COUNT] = { LAYOUT_ENTRIES(ABSENT) };

/* LAYOUT_COUNT for a name of another release. Most are found at once, at @guess. */
static size_t find_name(const struct layout_entry *entry, size_t guess)
{
	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		size_t name = (guess + i) % LAYOUT_COUNT;

		if (!strncmp(entry->name, nothing_described[name].name, sizeof(entry->name)))
			return name;
	}
	return LAYOUT_COUNT;
}

static bool is_plausible(const struct layout_entry *layout, size_t name)
{
	const struct layout_entry *entry = &layout[name];

	if (name == VALUE_PAGE_BYTES && entry->value < PAGE_BYTES_MIN)
		return false;
	if (layout_is_field(layout, name) && entry->value > STRUCT_BYTES_MAX)
		return false;
	return entry->size ? (u64)entry->size * entry->count <= STRUCT_BYTES_MAX :
			     entry->count == 1;
}

/*
 * In release 1.1.0 a huge block has no colour. That release's command would misplace a coloured
 * one, so a field that it needs to explain an address took a new name when colours came.
 */
static void translate_1_1_0(struct layout_entry *layout)
{
	if (!layout[FIELD_EXTENT_ARENA].count)
		return;
	layout[FIELD_EXTENT_HEAP] = layout[FIELD_EXTENT_ARENA];
	layout[FIELD_EXTENT_COLOUR].count = 1; /* of no bytes, which read as zero */
}

/* Release 1.3.0 stores the sizes of large blocks, which are no longer whole pages. */
static void translate_1_2_0(struct layout_entry *layout)
{
	if (layout[FIELD_ARENA_LARGE_PAGES].count)
		layout[FIELD_ARENA_LARGE_BYTES].count = 1;
	if (!layout[FIELD_RUN_COLOUR].count)
		return;
	layout[FIELD_RUN_BLOCK_OFFSET] = layout[FIELD_RUN_COLOUR];
	layout[FIELD_RUN_BLOCK_BYTES].count = layout[FIELD_EXTENT_SLACK_BYTES].count = 1;
}

const char *description_read(const struct target *target, u64 anchor_address, u64 entries,
			     struct layout_entry layout[LAYOUT_COUNT])
{
	const struct layout_entry *theirs;
	bool plausible = true;
	struct record copy;

	memcpy(layout, nothing_described, sizeof(nothing_described));
	if (entries > ENTRIES_MAX ||
	    !target_read_record(target, anchor_address + sizeof(struct anchor_header),
				entries * sizeof(*theirs), &copy) ||
	    !copy.bytes)
		return "its description is cut short";
	theirs = copy.bytes;
	for (size_t i = 0, guess = 0; i < entries && plausible; i++) {
		size_t name = find_name(&theirs[i], guess);

		if (name == LAYOUT_COUNT || !theirs[i].count)
			continue;
		layout[name] = theirs[i];
		plausible = is_plausible(layout, name);
		guess = name + 1;
	}
	record_free(copy);
	translate_1_1_0(layout);
	translate_1_2_0(layout);
	return plausible && layout[VARIABLE_ANCHOR].count ? NULL : "its description makes no sense";
}

bool target_require_all(const struct target *target, const char *purpose,
			const enum layout_name *names)
{
	for (; *names != LAYOUT_COUNT; names++)
		if (!target_knows(target, *names))
			return target_fail(
				target, EXIT_UNREADABLE,
				"process %d (%s) runs pcmalloc %s, which lacks what this command needs for %s (%s); use the command of that release",
				target->pid, target->name, target->release, purpose,
				nothing_described[*names].name);
	return !target_failed(target);
}

static bool is_number(const struct layout_entry *entry, size_t index)
{
	return index < entry->count && entry->size && entry->size <= sizeof(u64);
}

bool target_read_element(const struct target *target, u64 address, enum layout_name name,
			 size_t index, u64 *number)
{
	const struct layout_entry *entry = &target->layout[name];

	*number = 0;
	return !is_number(entry, index) ||
	       target_read(target, address + entry->value + index * entry->size, number,
			   entry->size);
}

bool target_write_element(const struct target *target, u64 address, enum layout_name name,
			  size_t index, u64 number)
{
	const struct layout_entry *entry = &target->layout[name];

	if (!is_number(entry, index) || (entry->size < sizeof(u64) && number >> 8 * entry->size))
		return target_corrupt(target, "it has no room for the request");
	return target_write(target, address + entry->value + index * entry->size, &number,
			    entry->size);
}

bool target_read_record(const struct target *target, u64 address, size_t size, struct record *copy)
{
	void *bytes = size ? resize_array(NULL, size, 1) : NULL;

	if (size && !target_read(target, address, bytes, size)) {
		free(bytes);
		*copy = (struct record){ NULL, 0 };
		return false;
	}
	*copy = (struct record){ bytes, size };
	return true;
}

bool target_read_struct(const struct target *target, u64 address, enum layout_name group,
			struct record *copy)
{
	return target_read_record(target, address, layout_span(target->layout, group), copy);
}
