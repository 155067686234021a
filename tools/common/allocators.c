// SPDX-License-Identifier: MIT
#include <err.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "allocators.h"
#include "text.h"

/* Names go into gnuplot's script, so they are kept plain. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._"
#define NAME_SEPARATORS ", \t\r\n"

const struct peer peers[] = {
	{ "glibc", NULL },
	{ "jemalloc", "libjemalloc.so.2" },
	{ "gperftools", "libtcmalloc_minimal.so.4" },
	{ "mimalloc2", "libmimalloc.so.2" },
	{ "mimalloc3", "libmimalloc.so.3" },
	{ "tbbmalloc", "libtbbmalloc_proxy.so.2" },
	{ "snmalloc", "libsnmallocshim.so" },
	{ 0 },
};

const char *beside_us(const char *file)
{
	static const char *directory;

	if (!directory) {
		char *self = realpath("/proc/self/exe", NULL);

		if (!self)
			err(1, "/proc/self/exe");
		directory = dirname(self);
	}
	return format("%s/%s", directory, file);
}

const char *name_library(const char *path, bool (*is_taken)(const char *name))
{
	const char *file = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	char *name = format("%s", strncmp(file, "lib", 3) ? file : file + 3);
	char *suffix = strstr(name, ".so");
	const char *unique;

	if (suffix && suffix > name)
		name = format("%.*s%s", (int)(suffix - name), name,
			      suffix + 3 + (suffix[3] == '.'));
	unique = name;
	for (char *c = name; *c; c++)
		if (!strchr(NAME_CHARACTERS, *c))
			*c = '_';
	for (int copy = 2; is_taken(unique); copy++)
		unique = format("%s-%d", name, copy);
	return unique;
}

/* Takes the first name off @list. Returns NULL at its end. */
static const char *next_name(const char **list)
{
	const char *start = *list + strspn(*list, NAME_SEPARATORS);
	int length = (int)strcspn(start, NAME_SEPARATORS);

	*list = start + length;
	return length ? format("%.*s", length, start) : NULL;
}

bool is_wanted(const char *only, const char *name)
{
	for (const char *listed; only && (listed = next_name(&only));)
		if (!strcasecmp(listed, name))
			return true;
	return !only;
}

const char *first_unavailable(const char *only, bool (*is_available)(const char *name))
{
	if (only && !only[strspn(only, NAME_SEPARATORS)])
		return only;
	for (const char *listed; only && (listed = next_name(&only));)
		if (!is_available(listed))
			return listed;
	return NULL;
}
