/* SPDX-License-Identifier: MIT */
/* The environment variables that configure each allocator. No row gets another allocator's. */
#ifndef MEASURE_SETTINGS_H
#define MEASURE_SETTINGS_H

#include <stdbool.h>

/* An allocator in any of its versions and builds. */
struct family;

struct settings_environment {
	const struct family *family; /* NULL for an unknown allocator, which inherits everything */
	char **changes; /* as struct job_spec takes them */
	int count;
};

/* The family is that whose name is part of @name, which may be a library's file name. */
struct settings_environment settings_for(const char *name);
/*
 * @text is in the syntax of the family's main variable, and goes after what the variable holds; or
 * it is words of the form VARIABLE=VALUE. Returns NULL, or why it cannot be used.
 */
const char *settings_add(struct settings_environment *environment, const char *text);
/* What a job with @environment finds in the variable @name, or NULL. */
const char *settings_get(const struct settings_environment *environment, const char *name);
/* The line of @output in which the allocator rejects a setting, or NULL. */
const char *settings_complaint(const struct settings_environment *environment, const char *output);

#endif
