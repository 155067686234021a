// SPDX-License-Identifier: MIT
#include <string.h>

#include "../commands.h"
#include "description.h"
#include "remote_options.h"

#define REMOTE_OPTIONS_MAX 1024
#define ROW_BYTES_MAX (4 * KiB)

static const enum layout_name type_names[] = {
	[OPTION_WORD] = VALUE_OPTION_WORD,	 [OPTION_COUNT] = VALUE_OPTION_COUNT,
	[OPTION_PERCENT] = VALUE_OPTION_PERCENT, [OPTION_SIZE] = VALUE_OPTION_SIZE,
	[OPTION_TIME] = VALUE_OPTION_TIME,	 [OPTION_TEXT] = VALUE_OPTION_TEXT,
};

/* False if it does not fit. */
static bool copy_text(char *text, size_t size, struct record record)
{
	size_t length = record.size ? strnlen(record.bytes, record.size) : 0;

	if (length >= size)
		return false;
	memset(text, 0, size);
	if (length)
		memcpy(text, record.bytes, length);
	return true;
}

static struct record whole_array(const struct target *target, struct record row,
				 enum layout_name field)
{
	const struct layout_entry *entry = &target->layout[field];

	return record_slice(row, entry->value, (u64)entry->size * entry->count);
}

static bool read_row(const struct target *target, struct record row, struct option_info *info)
{
	u64 offset = target_get(target, row, FIELD_OPTION_OFFSET);

	*info = (struct option_info){ .initial = target_get(target, row, FIELD_OPTION_INITIAL),
				      .min = target_get(target, row, FIELD_OPTION_MIN),
				      .max = target_get(target, row, FIELD_OPTION_MAX),
				      .live = target_get(target, row, FIELD_OPTION_LIVE),
				      .offset = offset };
	if (info->offset != offset ||
	    !copy_text(info->name, sizeof(info->name),
		       whole_array(target, row, FIELD_OPTION_NAME)) ||
	    !copy_text(info->words, sizeof(info->words),
		       whole_array(target, row, FIELD_OPTION_WORDS)))
		return false;
	make_printable(info->words, sizeof(info->words));
	for (; info->type < ARRAY_SIZE(type_names); info->type++)
		if (target_knows(target, type_names[info->type]) &&
		    target_value(target, type_names[info->type]) ==
			    target_get(target, row, FIELD_OPTION_TYPE))
			return true;
	return false;
}

static bool describes_options(const struct target *target)
{
	for (size_t name = STRUCT_OPTION + 1; layout_is_field(target->layout, name); name++)
		if (!target_knows(target, name))
			return false;
	return target_knows(target, VARIABLE_OPTION_TABLE) &&
	       target_knows(target, VARIABLE_OPTIONS);
}

bool remote_options_match(const struct target *target, struct remote_option found[OPTION_COUNT_MAX])
{
	u64 stride = target->layout[VARIABLE_OPTION_TABLE].size, count;
	struct record table;

	memset(found, 0, OPTION_COUNT_MAX * sizeof(*found));
	if (!describes_options(target))
		return true;
	/* The table is read-only data, which a core file leaves out. */
	if (!target_read_number(target, 0, VARIABLE_OPTION_COUNT, &count) ||
	    count > REMOTE_OPTIONS_MAX || stride > ROW_BYTES_MAX ||
	    !target_read_record(target, target_value(target, VARIABLE_OPTION_TABLE), count * stride,
				&table))
		return !target_is_process(target) ||
		       target_corrupt(target, "its table of options is unreadable");
	for (size_t position = 0; position < count; position++) {
		struct option_info info;

		if (!read_row(target, record_slice(table, position * stride, stride), &info))
			continue;
		for (size_t i = 0; i < option_count; i++)
			if (!strcmp(info.name, option_table[i].name) &&
			    (info.type == OPTION_TEXT) == (option_table[i].type == OPTION_TEXT))
				found[i] = (struct remote_option){ true, position, info };
	}
	record_free(table);
	return true;
}

bool option_translate(const struct option_info *from, u64 value, const struct option_info *to,
		      u64 *translated)
{
	struct option_info source = *from;
	struct option_setting setting;
	struct options values;
	struct option_text text;

	source.offset = 0;
	option_store(&values, &(struct option_setting){ .info = &source, .value = value });
	text = option_format(&values, &source);
	if (!option_parse_value(to, span_of(text.text), &setting))
		return false;
	*translated = setting.value;
	return true;
}

/* A number past this build's range is still the one that the target has. */
static bool store_number(struct options *values, size_t row, const struct option_info *theirs,
			 u64 value)
{
	struct option_info ours = option_table[row];
	struct option_setting setting = { .info = &ours };

	ours.max = UINT64_MAX;
	if (!option_translate(theirs, value, &ours, &setting.value))
		return false;
	option_store(values, &setting);
	return true;
}

static enum remote_setting take_option(struct target *target, size_t row,
				       const struct option_info *theirs, struct record values)
{
	struct record value = record_slice(values, theirs->offset, sizeof(u64));

	if (theirs->type == OPTION_TEXT) {
		char *text = (char *)&target->options + option_table[row].offset;

		value = record_slice(values, theirs->offset, values.size - theirs->offset);
		if (!value.size || !copy_text(text, OPTION_TEXT_SIZE, value))
			return SETTING_UNKNOWN;
		return strcmp(text, theirs->words) ? SETTING_CHANGED : SETTING_DEFAULT;
	}
	if (!value.size || !store_number(&target->options, row, theirs, record_number(value)))
		return SETTING_UNKNOWN;
	return record_number(value) == theirs->initial ? SETTING_DEFAULT : SETTING_CHANGED;
}

static u64 message(const struct target *target, struct record mailbox, enum layout_name field,
		   size_t position)
{
	return record_number(record_element(mailbox, &target->layout[field], position));
}

static void take_options(struct target *target, const struct remote_option *found,
			 struct record mailbox, struct record values)
{
	target->options = (struct options){ 0 };
	for (size_t i = 0; i < option_count; i++)
		target->settings[i] = found[i].present ?
					      take_option(target, i, &found[i].info, values) :
					      SETTING_UNKNOWN;
	target->asked = target->options;
	target->waiting = target_get(target, mailbox, FIELD_MAILBOX_TRIM);
	for (size_t i = 0; i < option_count; i++) {
		const struct remote_option *option = &found[i];

		if (!option->present ||
		    !message(target, mailbox, FIELD_MAILBOX_SET, option->position))
			continue;
		target->waiting = true;
		if (option->info.live && option->info.type == OPTION_TEXT)
			copy_text((char *)&target->asked + option_table[i].offset, OPTION_TEXT_SIZE,
				  whole_array(target, mailbox, FIELD_MAILBOX_PREFIX));
		else if (option->info.live)
			store_number(
				&target->asked, i, &option->info,
				message(target, mailbox, FIELD_MAILBOX_VALUES, option->position));
	}
}

bool remote_options_refresh(struct target *target)
{
	const struct layout_entry *variable = &target->layout[VARIABLE_OPTIONS];
	struct record mailbox = { NULL, 0 }, values = { NULL, 0 };
	struct remote_option found[OPTION_COUNT_MAX];
	bool read;

	if (!remote_options_match(target, found))
		return false;
	/* The process acts on a request before it clears it, so the mailbox is read first. */
	read = (!target->mailbox ||
		target_read_struct(target, target->mailbox, STRUCT_MAILBOX, &mailbox)) &&
	       target_read_record(target, variable->value, variable->size, &values);
	if (read)
		take_options(target, found, mailbox, values);
	record_free(mailbox);
	record_free(values);
	return read || target_corrupt(target, "it leads to unmapped memory");
}
