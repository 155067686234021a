// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/syscall.h"
#include "control/cgroup.h"

#define NO_NUMBER UINT64_MAX

struct reader {
	char path[1024];
	size_t directory_length;
	char text[2048]; /* the lines wanted from memory.stat are in its first half */
};

/* Reads the start of @name in the current directory; the text is empty if that fails. */
static const char *read_file(struct reader *reader, const char *name)
{
	size_t room = sizeof(reader->path) - reader->directory_length;
	long fd = -1, length = 0;

	if ((size_t)snprintf(reader->path + reader->directory_length, room, "/%s", name) < room)
		fd = raw_syscall(SYS_openat, AT_FDCWD, reader->path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = raw_syscall(SYS_read, fd, reader->text, sizeof(reader->text) - 1);
		raw_syscall(SYS_close, fd);
	}
	reader->text[length > 0 ? length : 0] = '\0';
	return reader->text;
}

/* What follows @key on the line that starts with it, or "". */
static const char *find_line(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return "";
}

/* "max", like anything else but a whole number that ends its line, gives @otherwise. */
static u64 parse_number(const char *text, u64 otherwise)
{
	size_t digits = strspn(text, "0123456789");
	u64 number = 0;

	if (!digits || digits > 18 || text[digits] != '\n')
		return otherwise;
	while (digits--)
		number = number * 10 + (*text++ - '0');
	return number;
}

static bool read_level(struct reader *reader, struct cgroup_memory *memory)
{
	u64 high = parse_number(read_file(reader, "memory.high"), NO_NUMBER);
	u64 max = parse_number(read_file(reader, "memory.max"), NO_NUMBER);
	const char *stat;
	u64 droppable;

	memory->limit = min_size(high, max);
	if (memory->limit == NO_NUMBER)
		return false;
	memory->used = parse_number(read_file(reader, "memory.current"), 0);
	/* Page cache fills any limit in time. Lazily freed pages are on these lists too. */
	stat = read_file(reader, "memory.stat");
	droppable = parse_number(find_line(stat, "inactive_file "), 0) +
		    parse_number(find_line(stat, "active_file "), 0);
	memory->used -= min_size(droppable, memory->used);
	return true;
}

static int64_t room_left(const struct cgroup_memory *memory)
{
	return (int64_t)memory->limit - (int64_t)memory->used;
}

/*
 * A container may have its own cgroup mounted at the top while /proc names it by the host's path.
 * The levels that do not exist then have no limit, and the walk ends at the right one.
 */
bool cgroup_memory_read(const char *root, struct cgroup_memory *tightest)
{
	struct reader reader;
	struct cgroup_memory level;
	const char *group;
	size_t top, length;
	bool found = false;

	reader.directory_length = snprintf(reader.path, sizeof(reader.path), "%s", root);
	group = find_line(read_file(&reader, "proc/self/cgroup"), "0::");
	top = snprintf(reader.path, sizeof(reader.path), "%s/sys/fs/cgroup", root);
	length = strcspn(group, "\n");
	/* A path that leaves the namespace's root names none of the cgroups that we can see. */
	if (!strncmp(group, "/../", 4) || !strncmp(group, "/..\n", 4))
		return false;
	length = length == 1 ? 0 : min_size(length, sizeof(reader.path) - top - 1);
	memcpy(reader.path + top, group, length);

	for (reader.directory_length = top + length;;) {
		if (read_level(&reader, &level) &&
		    (!found || room_left(&level) < room_left(tightest))) {
			*tightest = level;
			found = true;
		}
		if (reader.directory_length == top)
			return found;
		while (--reader.directory_length > top &&
		       reader.path[reader.directory_length] != '/')
			;
	}
}
