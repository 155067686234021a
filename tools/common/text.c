// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdarg.h>
#include <unistd.h>

#include "text.h"

char *format(const char *pattern, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, pattern);
	if (vasprintf(&text, pattern, arguments) < 0)
		err(1, "vasprintf");
	va_end(arguments);
	return text;
}

void put_json_string(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	if (!text) {
		fputs("null", out);
		return;
	}
	fputc('"', out);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c == '"' || *c == '\\')
			fprintf(out, "\\u%04x", *c);
		else
			fputc(*c, out);
	}
	fputc('"', out);
}

void show_progress(const char *line)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r\033[K%s", line ?: "");
}
