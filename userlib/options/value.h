/* SPDX-License-Identifier: MIT */
/* An option's value, to and from the text that people type. Nothing here allocates. */
#ifndef OPTIONS_VALUE_H
#define OPTIONS_VALUE_H

#include <string.h>

#include "options/table.h"

/* Text that need not end in a NUL. */
struct span {
	const char *start, *end;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, text + strlen(text) };
}

static inline size_t span_length(struct span span)
{
	return span.end - span.start;
}

/* Without the blanks around it. */
struct span span_trim(struct span span);
/* In any letter case. */
bool same_word(struct span a, struct span b);

/* The program's locale has no say in settings. */
static inline bool ascii_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline char ascii_lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

struct option_setting {
	const struct option_info *info;
	u64 value;
	struct span text; /* for OPTION_TEXT */
};

/* Fills @setting if @text is a valid value of @info. */
bool option_parse_value(const struct option_info *info, struct span text,
			struct option_setting *setting);
/* Only stores the value. option_change() also puts it into effect. */
void option_store(struct options *values, const struct option_setting *setting);

struct option_text {
	char text[OPTION_TEXT_SIZE];
};

/* The current value, in a form that option_parse_value() reads back. */
struct option_text option_format(const struct options *values, const struct option_info *info);
/* The valid values, such as "off, on or auto". */
struct option_text option_describe(const struct option_info *info);

#endif
