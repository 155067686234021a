/* SPDX-License-Identifier: MIT */
/* The table of subcommands, from which come both the help and the shells' completion. */
#ifndef TOOL_CLI_H
#define TOOL_CLI_H

#include "../commands.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	/* In @details, each flag has a line: "  [-x, ]--flag[ VALUE]  what it does". */
	const char *arguments, *summary, *details;
};

extern const struct command commands[];
extern const size_t command_count;

/* NULL if there is none. */
const struct command *command_named(const char *name);

/*
 * Prints what the last of @words, which follow "pcmalloc", may become. The first line is "words",
 * "files" if a file's name would do too, or "command N" if another command starts at @words[N].
 */
void complete(size_t count, char **words);

#endif
