// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/syscall.h"
#include "control/cgroup.h"

#define NO_LIMIT SIZE_MAX
#define PATH_SIZE 1024
#define TEXT_SIZE 4096
#define V1_INHERITED "hierarchical_memory_limit "

/* The start of the file; the text is empty if that fails. */
static const char *read_file(const char *directory, const char *name, char text[TEXT_SIZE])
{
	long length = 0;

	if (snprintf(text, TEXT_SIZE, "%s/%s", directory, name) < TEXT_SIZE)
		length = raw_read_file(text, text, TEXT_SIZE - 1);
	text[length > 0 ? length : 0] = '\0';
	return text;
}

/* What follows @key on the line that starts with it, or "". */
static const char *find_line(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return "";
}

/* Anything but a whole number up to the line's end is no limit: "max" is not, nor is v1's 2^63. */
static size_t parse_limit(const char *text)
{
	size_t digits = strspn(text, "0123456789"), number = 0;

	if (!digits || digits > 18 || text[digits] != '\n')
		return NO_LIMIT;
	while (digits--)
		number = number * 10 + (*text++ - '0');
	return number;
}

/* The path on a line such as "4:cpu,memory:/path", or NULL if v1 has no memory controller. */
static const char *find_v1_group(const char *text)
{
	for (const char *line = text; *line; line += *line == '\n') {
		const char *name = line + strcspn(line, ":\n");
		bool found = false;

		while (*name == ',' || (*name == ':' && name == line + strcspn(line, ":"))) {
			size_t length = strcspn(++name, ",:\n");

			found |= length == strlen("memory") && !strncmp(name, "memory", length);
			name += length;
		}
		if (found && *name == ':')
			return name + 1;
		line = strchrnul(name, '\n');
	}
	return NULL;
}

static size_t read_limit(const char *directory, const char *name, char text[TEXT_SIZE])
{
	return parse_limit(read_file(directory, name, text));
}

/*
 * A container may have its own cgroup mounted at the top while /proc names it by the host's path.
 * The levels that do not exist then have no limit, and the walk ends at the right one.
 */
size_t cgroup_memory_limit(const char *root)
{
	char text[TEXT_SIZE], directory[PATH_SIZE];
	const char *v1_group = find_v1_group(read_file(root, "proc/self/cgroup", text));
	const char *group = v1_group ?: find_line(text, "0::");
	size_t length = strcspn(group, "\n"), limit = NO_LIMIT, top;

	/* A path that leaves the namespace's root names none of the cgroups that we can see. */
	if (!strncmp(group, "/../", 4) || !strncmp(group, "/..\n", 4))
		return 0;
	top = snprintf(directory, PATH_SIZE, "%s/sys/fs/cgroup%s", root, v1_group ? "/memory" : "");
	snprintf(directory + top, PATH_SIZE - top, "%.*s", length == 1 ? 0 : (int)length, group);
	for (char *end = strchr(directory, '\0'); end; end = strrchr(directory + top, '/')) {
		*end = '\0';
		if (!v1_group) {
			limit = min_size(limit, read_limit(directory, "memory.max", text));
			limit = min_size(limit, read_limit(directory, "memory.high", text));
			continue;
		}
		limit = min_size(limit, read_limit(directory, "memory.limit_in_bytes", text));
		/* This line covers all ancestors, even those that a container cannot see. */
		if (*find_line(read_file(directory, "memory.stat", text), V1_INHERITED)) {
			limit = min_size(limit, parse_limit(find_line(text, V1_INHERITED)));
			break;
		}
	}
	return limit == NO_LIMIT ? 0 : limit;
}
