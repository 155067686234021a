// SPDX-License-Identifier: MIT
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "../common/map.h"
#include "commands.h"
#include "options/value.h"

__printf(1, 0) static char *format_list(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0) {
		perror("pcmalloc");
		exit(EXIT_FAILURE);
	}
	return text;
}

char *format_string(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	return text;
}

FILE *open_text(char **text, size_t *length)
{
	FILE *out = open_memstream(text, length);

	if (!out)
		fail(EXIT_FAILURE, "out of memory");
	return out;
}

void close_text(FILE *out)
{
	if (ferror(out) || fclose(out))
		fail(EXIT_FAILURE, "out of memory");
}

static bool each_line_once;

void warn_each_line_once(void)
{
	each_line_once = true;
}

static bool was_said(const char *text)
{
	static void *said;
	void **slot = map_slot(&said, format_string("%s", text));
	bool before = *slot;

	*slot = &said;
	return before;
}

void warn_line(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	make_readable(text);
	fflush(stdout);
	if (!each_line_once || !was_said(text))
		fprintf(stderr, "pcmalloc: %s\n", text);
	free(text);
}

static const char *help_topic;

void set_help_topic(const char *subcommand)
{
	help_topic = subcommand;
}

void fail_usage(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = format_list(format, args);
	va_end(args);
	fail(EXIT_USAGE, "%.511s (see 'pcmalloc help%s%s')", text, help_topic ? " " : "",
	     help_topic ?: "");
}

int next_flag(int argc, char **argv, const char *letters, const struct option *flags)
{
	int flag, before = optind;

	opterr = 0;
	flag = getopt_long(argc, argv, letters, flags, NULL);
	if (flag != '?')
		return flag;
	/* In the middle of "-xy", optind has not moved yet. */
	fail_usage("unknown or incomplete flag '%s'", argv[optind - (optind > before)]);
}

u64 parse_seconds(const char *flag, const char *text)
{
	static const struct option_info duration = { .type = OPTION_TIME, .max = 86400000 };
	size_t length = strlen(text);
	char *timed =
		format_string("%s%s", text, strspn(text, "0123456789. ") == length ? "s" : "");
	struct option_setting setting;

	if (!option_parse_value(&duration, span_of(timed), &setting))
		fail_usage("bad value '%s' for %s; it takes seconds, up to a day", text, flag);
	free(timed);
	return setting.value;
}

pid_t parse_pid(const char *text)
{
	char *end;
	long pid = strtol(text, &end, 10);

	if (pid <= 0 || pid > INT_MAX || end[strspn(end, " \t\r\n")])
		fail_usage("'%s' is not a process id", text);
	return (pid_t)pid;
}

u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(u64 ms)
{
	nanosleep(&(struct timespec){ (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 }, NULL);
}
