// SPDX-License-Identifier: MIT
#include <math.h>

#include "json.h"
#include "text.h"

static void put_quoted(FILE *out, const char *text)
{
	fputc('"', out);
	while (*text) {
		wchar_t letter;
		size_t length = decode_utf8(text, &letter);

		if (!length)
			fputs("\\ufffd", out);
		else if (letter == '"' || letter == '\\' || is_control(letter))
			fprintf(out, "\\u%04x", (unsigned int)letter);
		else
			fwrite(text, 1, length, out);
		text += length ?: 1;
	}
	fputc('"', out);
}

FILE *json_raw(struct json *json, const char *key)
{
	if (json->needs_comma)
		fputs(json->needs_newline ? "," : ", ", json->out);
	if (json->needs_newline)
		fprintf(json->out, "\n%*s", (int)json->depth, "");
	json->needs_comma = true;
	json->needs_newline = false;
	if (key) {
		put_quoted(json->out, key);
		fputs(": ", json->out);
	}
	return json->out;
}

static void begin(struct json *json, const char *key, char bracket)
{
	fputc(bracket, json_raw(json, key));
	json->depth++;
	json->needs_comma = false;
}

/* The outermost value ends its line. */
static void end(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->needs_comma = --json->depth;
	if (!json->depth)
		fputc('\n', json->out);
}

void json_begin_object(struct json *json, const char *key)
{
	begin(json, key, '{');
}

void json_end_object(struct json *json)
{
	end(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
	begin(json, key, '[');
}

void json_end_array(struct json *json)
{
	end(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (text)
		put_quoted(json_raw(json, key), text);
	else
		fputs("null", json_raw(json, key));
}

void json_unsigned(struct json *json, const char *key, u64 value)
{
	fprintf(json_raw(json, key), "%lu", value);
}

void json_real(struct json *json, const char *key, const char *pattern, double value)
{
	if (isfinite(value))
		fprintf(json_raw(json, key), pattern, value);
	else
		fputs("null", json_raw(json, key));
}

void json_newline(struct json *json)
{
	json->needs_newline = true;
}
