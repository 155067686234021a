/* SPDX-License-Identifier: MIT */
/*
 * The JSON writer of all the tools. It places the commas and quotes the text.
 *
 *	struct json json = { .out = stdout };
 *
 *	json_begin_object(&json, NULL);
 *	json_string(&json, "name", name);
 *	json_end_object(&json);
 *
 * @key is NULL for the outermost value and inside an array.
 */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include <stdio.h>

#include "base/compiler.h"

struct json {
	FILE *out;
	unsigned int depth;
	bool needs_comma, needs_newline;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD, and control characters are escaped. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, u64 value);
/* With the printf @pattern, such as "%.3f". NaN and the infinities give null. */
void json_real(struct json *json, const char *key, const char *pattern, double value);
/* Writes the comma and the key. The caller writes the value to the stream returned. */
FILE *json_raw(struct json *json, const char *key);
/* Puts the next value on a new line, indented by its depth. */
void json_newline(struct json *json);

#endif
