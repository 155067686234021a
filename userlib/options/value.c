// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "options/value.h"

struct unit {
	u8 type;
	char names[47]; /* the first is the one printed */
	u64 scale;
};

/* Largest first within a type. A time needs its unit: 10 could be seconds or milliseconds. */
static const struct unit units[] = {
	{ OPTION_COUNT, "", 1 },
	{ OPTION_PERCENT, "%|", 1 },
	{ OPTION_SIZE, "T|TiB|TB|Ti", 1024 * GiB },
	{ OPTION_SIZE, "G|GiB|GB|Gi", GiB },
	{ OPTION_SIZE, "M|MiB|MB|Mi", MiB },
	{ OPTION_SIZE, "K|KiB|KB|Ki", KiB },
	{ OPTION_SIZE, "|B|byte|bytes", 1 },
	{ OPTION_TIME, "h|hour|hours", 3600000 },
	{ OPTION_TIME, "min|m|minute|minutes", 60000 },
	{ OPTION_TIME, "s|sec|secs|second|seconds", 1000 },
	{ OPTION_TIME, "ms|msec|millisecond|milliseconds", 1 },
};

static bool no_break_space(const char *at)
{
	return at[0] == '\xc2' && at[1] == '\xa0';
}

struct span span_trim(struct span span)
{
	while (span.start < span.end) {
		if (span.start[0] == ' ' || span.start[0] == '\t')
			span.start++;
		else if (span.end[-1] == ' ' || span.end[-1] == '\t')
			span.end--;
		else if (span_length(span) >= 2 && no_break_space(span.start))
			span.start += 2;
		else if (span_length(span) >= 2 && no_break_space(span.end - 2))
			span.end -= 2;
		else
			break;
	}
	return span;
}

static struct span unquote(struct span text)
{
	if (span_length(text) >= 2 && (*text.start == '"' || *text.start == '\'') &&
	    text.end[-1] == *text.start)
		return (struct span){ text.start + 1, text.end - 1 };
	return text;
}

/* Word @index of "a|b|c"; its start is NULL past the last. */
static struct span word_at(const char *words, u64 index)
{
	for (; index; index--) {
		words = strchr(words, '|');
		if (!words)
			return (struct span){ NULL, NULL };
		words++;
	}
	return (struct span){ words, strchrnul(words, '|') };
}

bool same_word(struct span a, struct span b)
{
	if (span_length(a) != span_length(b))
		return false;
	while (a.start < a.end)
		if (ascii_lower(*a.start++) != ascii_lower(*b.start++))
			return false;
	return true;
}

/* The position of @text in "a|b|c", or -1. */
static int word_index(const char *words, struct span text)
{
	struct span word;

	for (int i = 0; (word = word_at(words, i)).start; i++)
		if (same_word(word, text))
			return i;
	return -1;
}

static bool parse_word(const struct option_info *info, struct span text, u64 *value)
{
	int index;

	if (word_index("yes|y|true|1|enable|enabled", text) >= 0)
		text = span_of("on");
	else if (word_index("no|n|false|0|disable|disabled|none", text) >= 0)
		text = span_of("off");
	index = word_index(info->words, text);
	*value = index;
	return index >= 0;
}

/* Reads "1.5" as 15 over 10, and leaves what follows it in @text. */
static bool parse_decimal(struct span *text, u64 *numerator, u64 *denominator)
{
	bool fraction = false;
	int digits = 0;

	*numerator = 0;
	*denominator = 1;
	for (; text->start < text->end; text->start++) {
		if (*text->start == '.' && !fraction) {
			fraction = true;
			continue;
		}
		if (!ascii_digit(*text->start))
			break;
		if (++digits > 19)
			return false;
		*numerator = *numerator * 10 + (*text->start - '0');
		*denominator *= fraction ? 10 : 1;
	}
	return digits;
}

static u64 scale_of(enum option_type type, struct span name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (units[i].type == type && word_index(units[i].names, name) >= 0)
			return units[i].scale;
	return 0;
}

static bool parse_number(const struct option_info *info, struct span text, u64 *value)
{
	u64 numerator, denominator, scale;

	if (info->type == OPTION_WORD || !parse_decimal(&text, &numerator, &denominator))
		return false;
	scale = !numerator && !span_length(text) ? 1 : scale_of(info->type, span_trim(text));
	if (!scale || __builtin_mul_overflow(numerator, scale, &numerator))
		return false;
	/* Without a unit, refuse a fraction (0.25%) and what may be a thousands separator (1.000). */
	if (scale == 1 && denominator > 1 && (denominator == 1000 || numerator % denominator))
		return false;
	*value = !numerator && info->is_cap ? info->min : numerator / denominator;
	return *value >= info->min && *value <= info->max;
}

bool option_parse_value(const struct option_info *info, struct span text,
			struct option_setting *setting)
{
	text = unquote(span_trim(text));
	*setting = (struct option_setting){ .info = info, .text = text };
	if (info->type == OPTION_TEXT)
		return span_length(text) < OPTION_TEXT_SIZE;
	text = span_trim(text);
	return span_length(text) && (parse_number(info, text, &setting->value) ||
				     parse_word(info, text, &setting->value));
}

void option_store(struct options *values, const struct option_setting *setting)
{
	char *field = (char *)values + setting->info->offset;
	size_t length = span_length(setting->text);

	if (setting->info->type != OPTION_TEXT) {
		WRITE_ONCE(*(u64 *)field, setting->value);
		return;
	}
	memcpy(field, setting->text.start, length);
	field[length] = '\0';
}

/* In the largest unit that loses nothing. */
static struct option_text format_number(enum option_type type, u64 value)
{
	struct option_text out = { "0" };

	for (size_t i = 0; value && i < ARRAY_SIZE(units); i++) {
		struct span name = word_at(units[i].names, 0);

		if (units[i].type != type || value % units[i].scale)
			continue;
		snprintf(out.text, sizeof(out.text), "%" PRIu64 "%.*s", value / units[i].scale,
			 (int)span_length(name), name.start);
		break;
	}
	return out;
}

struct option_text option_format(const struct options *values, const struct option_info *info)
{
	struct option_text out = { "" };
	struct span word;

	if (info->type == OPTION_TEXT) {
		memcpy(out.text, (const char *)values + info->offset, sizeof(out.text) - 1);
		return out;
	}
	word = word_at(info->words, option_value(values, info));
	if (!span_length(word))
		return format_number(info->type, option_value(values, info));
	memcpy(out.text, word.start, span_length(word));
	return out;
}

struct option_text option_describe(const struct option_info *info)
{
	struct option_text out = { "" };
	bool number = info->type != OPTION_WORD;
	u64 least = info->min;
	struct span word;
	int length = 0;

	if (info->type == OPTION_TEXT) {
		snprintf(out.text, sizeof(out.text), "up to %d bytes", OPTION_TEXT_SIZE - 1);
		return out;
	}
	for (int i = 0; span_length(word = word_at(info->words, i)); i++) {
		const char *joint = *word.end || number ? ", " : " or ";

		length += snprintf(out.text + length, sizeof(out.text) - length, "%s%.*s",
				   i ? joint : "", (int)span_length(word), word.start);
		least = max_size(least, i + 1);
	}
	if (number)
		snprintf(out.text + length, sizeof(out.text) - length, "%s%.24s to %.24s",
			 length ? " or " : "", format_number(info->type, least).text,
			 format_number(info->type, info->max).text);
	return out;
}
