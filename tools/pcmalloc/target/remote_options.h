/* SPDX-License-Identifier: MIT */
/*
 * A target's options. Another release may have others, in another order, with other words and
 * ranges. So they are matched by name, and a value crosses as the text that a user would type.
 */
#ifndef TOOL_REMOTE_OPTIONS_H
#define TOOL_REMOTE_OPTIONS_H

#include "options/value.h"
#include "target.h"

struct remote_option {
	bool present;
	size_t position; /* in the target's table, and so in its mailbox */
	struct option_info info; /* its type is in this build's terms */
};

/* What the target has for each row of option_table. */
bool remote_options_match(const struct target *target,
			  struct remote_option found[OPTION_COUNT_MAX]);
/* False if @to has no such value. */
bool option_translate(const struct option_info *from, u64 value, const struct option_info *to,
		      u64 *translated);
/* Sets the target's options, those asked for, and whether a request is waiting. */
bool remote_options_refresh(struct target *target);

#endif
