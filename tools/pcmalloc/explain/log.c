// SPDX-License-Identifier: MIT
/*
 * Picks the reports of userlib/debug/report_bug.c out of a log. Loggers put text of their own
 * before each line, wrap it in JSON, and mix in other lines, so each line is judged by itself.
 */
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "../commands.h"
#include "explain.h"

#define PREFIX "pcmalloc: "
#define HEADLINE "memory bug: "
#define BUILD_ID " build-id "
/* Longer lines are taken in pieces. */
#define LINE_BYTES (64 * KiB)

void explain_frame(size_t number, const struct image_name *name, u64 offset)
{
	struct frame *frames;
	size_t count = image_lookup(image_open(name), offset, &frames);

	for (size_t i = 0; i < count; i++) {
		printf("  #%-2zu %s", number, frames[i].function);
		if (frames[i].file)
			printf(" at %s:%d", frames[i].file, frames[i].line);
		puts(i + 1 < count ? " (inlined)" : "");
		free(frames[i].function);
		free(frames[i].file);
	}
	free(frames);
}

/* Ends @text where the logger's own begins again, and undoes JSON's escape of a slash. */
static void trim_message(char *text)
{
	char *to = text;

	for (; (u8)*text >= ' ' && *text != '"'; text++) {
		if (*text == '\\' && *++text != '/')
			break;
		*to++ = *text;
	}
	*to = '\0';
}

/* "#3 0x7f12 /path+0x12 build-id ab", of which all after the address may be missing. */
static void print_frame(char *text)
{
	struct image_name name = { 0 };
	char *path = strchr(text, '/'), *plus = strrchr(text, '+'), *id;
	size_t number = strtoul(text + 1, &text, 10);

	if (!path || !plus || plus < path) {
		printf("  #%-2zu%s\n", number, make_readable(text));
		return;
	}
	*plus = '\0';
	name.path = path;
	id = strstr(plus + 1, BUILD_ID);
	if (id) {
		id += strlen(BUILD_ID);
		id[strspn(id, "0123456789abcdef")] = '\0';
		name.build_id = id;
	}
	explain_frame(number, &name, strtoull(plus + 1, NULL, 16));
}

static bool is_heading(const char *text)
{
	int length = 0;

	sscanf(text, "%*[a-z] by thread %*[0-9]:%n", &length);
	return length;
}

/* A log that was truncated under its writer has zeroes where its old lines were. */
static bool read_line(gzFile log, char line[LINE_BYTES])
{
	int first;

	while (!(first = gzgetc(log)))
		;
	return first > 0 && gzungetc(first, log) > 0 && gzgets(log, line, LINE_BYTES);
}

size_t explain_log(const char *path)
{
	gzFile log = strcmp(path, "-") ? gzopen(path, "re") : gzdopen(0, "r");
	static char line[LINE_BYTES];
	size_t reports = 0;
	const char *why;
	int error;

	if (!log)
		fail(EXIT_FAILURE, "cannot read %s: %s", path, strerror(errno));
	while (read_line(log, line)) {
		char *text = NULL;

		/* The last, since a logger may name the program before it, as "pcmalloc: ". */
		for (char *at = line; (at = strstr(at, PREFIX)); text = at)
			at += strlen(PREFIX);
		if (!text)
			continue;
		trim_message(text);
		text += strspn(text, " ");
		if (!strncmp(text, HEADLINE, strlen(HEADLINE)))
			printf("%s%s\n", reports++ ? "\n" : "",
			       make_readable(text + strlen(HEADLINE)));
		else if (reports && is_heading(text))
			puts(make_readable(text));
		else if (reports && text[0] == '#')
			print_frame(text);
	}
	why = gzerror(log, &error);
	if (error)
		fail(EXIT_FAILURE, "cannot read %s", why);
	gzclose(log);
	return reports;
}
