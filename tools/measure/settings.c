// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/array.h"
#include "../common/text.h"
#include "settings.h"

#define VARIABLE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
/* GLIBC_TUNABLES also configures other parts of libc, so every row keeps those tunables. */
#define TUNABLES "GLIBC_TUNABLES"
#define MALLOC_TUNABLE "glibc.malloc."

struct family {
	const char *name;
	const char *prefixes[8]; /* of its variables; the last is NULL */
	const char *variable; /* which takes a list of settings; may be NULL */
	const char *complaint; /* begins its message about a bad setting; may be NULL */
};

/* pcmalloc comes before jemalloc, so that libpcmalloc-jemalloc.so matches it. */
static const struct family families[] = {
	{ "pcmalloc", { "PCMALLOC_CONF" }, "PCMALLOC_CONF", "pcmalloc: PCMALLOC_CONF" },
	{ "jemalloc", { "MALLOC_CONF", "JE_MALLOC_CONF" }, "MALLOC_CONF", "<jemalloc>: " },
	{ "glibc",
	  { TUNABLES, "MALLOC_ARENA_", "MALLOC_MMAP_", "MALLOC_TOP_PAD_", "MALLOC_TRIM_",
	    "MALLOC_PERTURB_", "MALLOC_CHECK_" },
	  TUNABLES,
	  NULL },
	{ "tcmalloc", { "TCMALLOC_" }, NULL, NULL },
	{ "mimalloc", { "MIMALLOC_" }, NULL, NULL },
	{ "tbbmalloc", { "TBB_MALLOC_" }, NULL, NULL },
};

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static const struct family *owner_of(const char *variable)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		for (const char *const *prefix = families[i].prefixes; *prefix; prefix++)
			if (starts_with(variable, *prefix))
				return &families[i];
	return NULL;
}

static void add_change(struct settings_environment *environment, char *change)
{
	environment->changes =
		resize_array(environment->changes, environment->count + 2, sizeof(char *));
	environment->changes[environment->count++] = change;
	environment->changes[environment->count] = NULL;
}

static char *tunables_without_mallocs(const char *tunables)
{
	char *rest = format("%s", tunables), *kept = "";

	for (char *tunable; (tunable = strsep(&rest, ":"));)
		if (!starts_with(tunable, MALLOC_TUNABLE))
			kept = format("%s%s%s", kept, *kept ? ":" : "", tunable);
	return *kept ? format(TUNABLES "=%s", kept) : TUNABLES;
}

struct settings_environment settings_for(const char *name)
{
	struct settings_environment environment = { 0 };

	for (size_t i = 0; !environment.family && i < ARRAY_SIZE(families); i++)
		if (strstr(name, families[i].name))
			environment.family = &families[i];
	for (char **entry = environ; environment.family && *entry; entry++) {
		if (!owner_of(*entry) || owner_of(*entry) == environment.family)
			continue;
		add_change(&environment, starts_with(*entry, TUNABLES "=") ?
						 tunables_without_mallocs(strchr(*entry, '=') + 1) :
						 format("%.*s", (int)strcspn(*entry, "="), *entry));
	}
	return environment;
}

const char *settings_get(const struct settings_environment *environment, const char *name)
{
	size_t length = strlen(name);

	for (int i = environment->count; i--;) {
		const char *change = environment->changes[i];

		if (starts_with(change, name) && (!change[length] || change[length] == '='))
			return change[length] ? change + length + 1 : NULL;
	}
	return getenv(name);
}

static bool is_assignment(const char *text)
{
	size_t length = strspn(text, VARIABLE_CHARACTERS);

	return length && text[length] == '=';
}

/* An assignment ends where a comma or a blank is followed by the next one. */
static const char *add_assignments(struct settings_environment *environment, const char *text)
{
	const struct family *family = environment->family;

	while (*text) {
		const char *end = text, *next;

		if (!is_assignment(text) || (family && owner_of(text) != family))
			return format("expected %s=VALUE",
				      family ? format("%s...", family->prefixes[0]) : "VARIABLE");
		do {
			end += strcspn(end + 1, ", \t\r\n") + 1;
			next = end + strspn(end, ", \t\r\n");
		} while (*next && !is_assignment(next));
		add_change(environment, format("%.*s", (int)(end - text), text));
		text = next;
	}
	return NULL;
}

const char *settings_add(struct settings_environment *environment, const char *text)
{
	const struct family *family = environment->family;
	const char *earlier;
	char separator = ',';

	if (!family || !family->variable || owner_of(text))
		return add_assignments(environment, text);
	earlier = settings_get(environment, family->variable) ?: "";
	if (!strcmp(family->variable, TUNABLES)) {
		/* glibc ignores a bad tunable in silence. */
		if (!starts_with(text, "glibc.") || !strchr(text, '=') || strpbrk(text, ", "))
			return "expected " MALLOC_TUNABLE "NAME=VALUE, with ':' between several";
		separator = ':';
	} else if (strpbrk(earlier, "#;'\"")) {
		/* Only a new line is sure to end a comment or a quote in pcmalloc's settings. */
		separator = '\n';
	}
	add_change(environment,
		   *earlier ? format("%s=%s%c%s", family->variable, earlier, separator, text) :
			      format("%s=%s", family->variable, text));
	return NULL;
}

const char *settings_complaint(const struct settings_environment *environment, const char *output)
{
	const struct family *family = environment->family;
	const char *line = family && family->complaint ? strstr(output, family->complaint) : NULL;

	if (!line)
		return NULL;
	line = strstr(line, ": ") + 2;
	return format("%.*s", (int)strcspn(line, "\n"), line);
}
