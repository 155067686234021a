/* SPDX-License-Identifier: MIT */
/* Text for people, as all the tools make it. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdio.h>
#include <wchar.h>

#include "base/size_text.h"

/* Formats into new memory, which the caller may free. */
char *__printf(1, 2) format(const char *pattern, ...);

/* For a sentence: "12 bytes", "1.5 MiB". */
struct size_text format_size(int64_t bytes);
/* One word, so that sort -h and awk can take a table apart: "12", "1.5M". */
struct size_text format_size_word(int64_t bytes);

/* The length of the character at @text, whatever the locale, or 0 if it is not UTF-8. */
size_t decode_utf8(const char *text, wchar_t *letter);
/* Whether a terminal would act on @letter: C0, DEL, C1, and what breaks or reorders a line. */
bool is_control(wchar_t letter);
/* Ends @text within @size, and leaves only printable ASCII in it. */
void make_printable(char *text, size_t size);
/* Leaves only printable UTF-8 in @text, so it can neither end a line nor steer a terminal. */
char *make_readable(char *text);
/* Writes whole characters from the first @limit bytes of @text, escaped for XML or HTML. */
void put_xml_text(FILE *out, const char *text, size_t limit);

#endif
