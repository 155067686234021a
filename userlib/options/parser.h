/* SPDX-License-Identifier: MIT */
/* Splits "name:value,..." or a file of such lines into settings. Nothing here allocates. */
#ifndef OPTIONS_PARSER_H
#define OPTIONS_PARSER_H

#include "options/value.h"

struct option_parser {
	struct span rest;
	unsigned int line; /* of the latest setting, from 1 */
	bool line_start;
	char error[256]; /* one printable line */
};

enum option_result {
	OPTION_END,
	OPTION_GOOD,
	OPTION_BAD, /* see .error; the parser can go on */
};

void option_parser_init(struct option_parser *parser, const char *text, size_t length);
enum option_result option_parse_next(struct option_parser *parser, struct option_setting *setting);

/* Letter case does not matter, and '-' or ' ' may stand for '_'. */
const struct option_info *option_find(struct span name);

#endif
