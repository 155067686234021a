/* SPDX-License-Identifier: MIT */
/* The subcommands, and what they share. Each gets its own name as argv[0]. */
#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "../common/array.h"
#include "../common/text.h"

/* For qsort(): -1, 0 or 1. */
#define compare(a, b) (((a) > (b)) - ((a) < (b)))

/* Besides EXIT_SUCCESS and EXIT_FAILURE. */
enum exit_code {
	EXIT_USAGE = 2, /* a bad argument or setting */
	EXIT_GONE,
	EXIT_DENIED,
	EXIT_NOT_PCMALLOC,
	EXIT_UNREADABLE, /* another version, or corrupt statistics */
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND,
};

int cmd_run(int argc, char **argv);
int cmd_top(int argc, char **argv);
int cmd_stats(int argc, char **argv);
int cmd_trim(int argc, char **argv);
int cmd_set(int argc, char **argv);
int cmd_profile(int argc, char **argv);
int cmd_serve(int argc, char **argv);
int cmd_explain(int argc, char **argv);
int cmd_config(int argc, char **argv);
int cmd_doctor(int argc, char **argv);
int cmd_compare(int argc, char **argv);

/* One line on stderr, after "pcmalloc: ". */
__printf(1, 2) void warn_line(const char *format, ...);
/* For a process that does the same work again and again. */
void warn_each_line_once(void);
#define fail(code, ...) (warn_line(__VA_ARGS__), exit(code))
/* Fails with EXIT_USAGE and points to the help: of the subcommand, once that is known. */
__printf(1, 2) __noreturn void fail_usage(const char *format, ...);
void set_help_topic(const char *subcommand);

/* As getopt_long(), but a bad flag ends the command. */
int next_flag(int argc, char **argv, const char *letters, const struct option *flags);
/* "1.5", "2s" or "500ms", in milliseconds. A bad value of @flag ends the command. */
u64 parse_seconds(const char *flag, const char *text);
pid_t parse_pid(const char *text);
/* Never returns NULL. */
__printf(1, 2) char *format_string(const char *format, ...);
/* open_memstream() and its fclose(), which never fail. */
FILE *open_text(char **text, size_t *length);
void close_text(FILE *out);

u64 now_ms(void);
void sleep_ms(u64 ms);

#endif
