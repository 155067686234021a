/* SPDX-License-Identifier: MIT */
/* Byte sizes for people, in the library and in the tools. */
#ifndef BASE_SIZE_TEXT_H
#define BASE_SIZE_TEXT_H

#include <stdio.h>

#include "base/compiler.h"

struct size_text {
	char text[24];
};

enum size_style {
	SIZE_IN_SENTENCE, /* "12 bytes", "1.5 MiB" */
	SIZE_IN_COLUMN, /* "12 B  ", "1.5 MiB": the units line up */
	SIZE_AS_WORD, /* "12", "1.5M": for sort -h and awk */
};

/* In integers, since printing a double would follow the program's locale. */
static inline struct size_text size_text(bool negative, u64 bytes, enum size_style style)
{
	static const char plain_units[][8] = { " bytes", " B  ", "" };
	unsigned int shift = bytes ? ilog2(bytes) / 10 * 10 : 0, tenths;
	struct size_text size;

	/* MiB go up to 10 GiB, so that the lines of a summary visibly add up. */
	if (shift == 30 && bytes < 10 * GiB && style != SIZE_AS_WORD)
		shift = 20;
	tenths = shift ? ((bytes >> (shift - 10)) * 10 + 512) / 1024 : 0;
	if (shift)
		snprintf(size.text, sizeof(size.text),
			 style == SIZE_AS_WORD ? "%s%u.%u%c" : "%s%u.%u %ciB", negative ? "-" : "",
			 tenths / 10, tenths % 10, " KMGTPE"[shift / 10]);
	else
		snprintf(size.text, sizeof(size.text), "%s%u%.7s", negative ? "-" : "", (u32)bytes,
			 plain_units[style]);
	return size;
}

#endif
