// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "options/parser.h"

#define NAME_SIZE sizeof(option_table[0].name)
#define QUOTED_MAX 48
/* A name that differs by this much is not suggested. */
#define UNRELATED_PER_MILLE 560
/* For "%.*s" in a message. */
#define QUOTED(span) (int)min_size(span_length(span), QUOTED_MAX), (span).start

/* The fewest letters to add, drop or change to turn @typed into @name. */
static size_t edit_distance(struct span typed, const char *name)
{
	size_t length = strlen(name), row[NAME_SIZE + 1];

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (const char *at = typed.start; at < typed.end; at++) {
		char letter = (char)(*at == '-' || *at == ' ' ? '_' : ascii_lower(*at));
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t changed = diagonal + (letter != name[i - 1]);

			diagonal = row[i];
			row[i] = min_size(changed, min_size(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

const struct option_info *option_find(struct span name)
{
	for (size_t i = 0; i < option_count; i++)
		if (strlen(option_table[i].name) == span_length(name) &&
		    !edit_distance(name, option_table[i].name))
			return &option_table[i];
	return NULL;
}

/* Distance counts in proportion to length, so "budget" is nearer "cache_budget" than "abort". */
static const char *nearest_name(struct span typed)
{
	const char *nearest = NULL;
	size_t least = UNRELATED_PER_MILLE;

	typed.end = typed.start + min_size(span_length(typed), QUOTED_MAX);
	for (size_t i = 0; i < option_count; i++) {
		const char *name = option_table[i].name;
		size_t longer = max_size(span_length(typed), strlen(name));
		size_t score = 1000 * edit_distance(typed, name) / longer;

		if (score < least) {
			least = score;
			nearest = name;
		}
	}
	return nearest;
}

__printf(2, 3) static enum option_result
	reject(struct option_parser *parser, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(parser->error, sizeof(parser->error), format, args);
	va_end(args);
	for (char *at = parser->error; *at; at++)
		if ((u8)*at < ' ' || (u8)*at > '~')
			*at = '?';
	return OPTION_BAD;
}

static enum option_result reject_name(struct option_parser *parser, struct span name, bool assigned)
{
	const char *problem = assigned ? "unknown option" : "expected name:value, not";
	const char *nearest = nearest_name(name);

	if (nearest)
		return reject(parser, "%s '%.*s'; did you mean %s?", problem, QUOTED(name),
			      nearest);
	return reject(parser, "%s '%.*s'; 'pcmalloc help options' lists them", problem,
		      QUOTED(name));
}

static bool ends_line(char c)
{
	return c == '\n' || c == '\r';
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static bool is_assignment(char c)
{
	return c == ':' || c == '=';
}

/* No name starts with a digit, so "1,5G" stays whole and is refused, rather than read as 1. */
static bool ends_setting(const char *at, const char *end)
{
	if (*at == ',')
		return at + 1 == end || !ascii_digit(at[1]);
	return *at == ';' || ends_line(*at);
}

/* Moves past blanks, separators and comments. Returns false at the end of the text. */
static bool skip_to_setting(struct option_parser *parser)
{
	struct span *rest = &parser->rest;
	bool comment = false;

	for (; span_length(*rest = span_trim(*rest)); rest->start++) {
		char c = *rest->start;

		if (ends_line(c)) {
			bool crlf = c == '\r' && span_length(*rest) > 1 && rest->start[1] == '\n';

			parser->line += !crlf;
			parser->line_start = true;
			comment = false;
		} else if (c == '#' || (c == ';' && parser->line_start)) {
			comment = true;
		} else if (!comment && c != ',' && c != ';') {
			parser->line_start = false;
			return true;
		}
	}
	return false;
}

static struct span take_name(struct span *rest)
{
	const char *start = rest->start;

	while (rest->start < rest->end && !is_assignment(*rest->start) && *rest->start != '#' &&
	       !ends_setting(rest->start, rest->end))
		rest->start++;
	return span_trim((struct span){ start, rest->start });
}

/* In "on zero:on", where @colon follows "zero", the start of that second name; or NULL. */
static const char *second_name(const char *value, const char *colon)
{
	const char *at = span_trim((struct span){ value, colon }).end;

	while (at > value && !is_blank(at[-1]))
		at--;
	return at > value ? at : NULL;
}

/* In a path, a blank ends the value only before the name of an option. */
static const char *option_after_path(const char *value, const char *colon)
{
	/* No valid path is this long, and the search would become quadratic. */
	const char *next = colon - value < 2 * OPTION_TEXT_SIZE ? second_name(value, colon) : NULL;

	return next && option_find(span_trim((struct span){ next, colon })) ? next : NULL;
}

/* Free text, such as a path, may hold ':', '=' and, unless a blank comes before it, '#'. */
static struct span take_value(struct span *rest, bool free_text)
{
	const char *start = span_trim(*rest).start, *at = start;
	const bool is_path = free_text;

	if (at < rest->end && (*at == '"' || *at == '\''))
		for (at++; at < rest->end && *at != *start && !ends_line(*at);)
			at++;
	for (; at < rest->end && !ends_setting(at, rest->end); at++) {
		if (*at == '#' && (!free_text || is_blank(at[-1])))
			break;
		if (is_assignment(*at) && (is_path || !free_text)) {
			const char *next =
				is_path ? option_after_path(start, at) : second_name(start, at);

			if (next) {
				at = next;
				break;
			}
			free_text = true; /* stop the search, which would become quadratic */
		}
	}
	rest->start = at;
	return span_trim((struct span){ start, at });
}

void option_parser_init(struct option_parser *parser, const char *text, size_t length)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	size_t mark = strlen(byte_order_mark);

	parser->rest = (struct span){ text, text + length };
	if (length >= mark && !memcmp(text, byte_order_mark, mark))
		parser->rest.start += mark;
	parser->line = 1;
	parser->line_start = true;
}

enum option_result option_parse_next(struct option_parser *parser, struct option_setting *setting)
{
	struct span *rest = &parser->rest, name, value;
	const struct option_info *info;
	bool assigned;

	if (!skip_to_setting(parser))
		return OPTION_END;
	name = take_name(rest);
	info = option_find(name);
	assigned = span_length(*rest) && is_assignment(*rest->start);
	rest->start += assigned;
	value = take_value(rest, info && info->type == OPTION_TEXT);

	if (!info)
		return reject_name(parser, name, assigned);
	if (!assigned)
		return reject(parser, "%s needs a value: %s", info->name,
			      option_describe(info).text);
	if (!option_parse_value(info, value, setting))
		return reject(parser, "bad value '%.*s' for %s; it takes %s%s", QUOTED(value),
			      info->name, option_describe(info).text,
			      info->type == OPTION_TIME ? ", with a unit, as in 500ms or 10s" : "");
	return OPTION_GOOD;
}
