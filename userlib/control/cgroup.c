// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/syscall.h"
#include "control/cgroup.h"

#define NO_NUMBER UINT64_MAX
#define PATH_SIZE 1024
#define TEXT_SIZE 4096

/* What differs between the two versions. */
static const struct dialect {
	char mount[24], max[24], high[16], current[24];
	/* Page cache and its dentries fill any limit in time. Lazily freed pages count as cache. */
	char droppable[3][24];
} v2 = {
	"sys/fs/cgroup",
	"memory.max",
	"memory.high",
	"memory.current",
	{ "inactive_file ", "active_file ", "slab_reclaimable " },
}, v1 = {
	"sys/fs/cgroup/memory",
	"memory.limit_in_bytes",
	"",
	"memory.usage_in_bytes",
	{ "total_inactive_file ", "total_active_file " },
};

static int open_file(const char *directory, const char *name)
{
	char path[PATH_SIZE];

	if (!*name ||
	    (size_t)snprintf(path, sizeof(path), "%s/%s", directory, name) >= sizeof(path))
		return -ENOENT;
	return (int)raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/* The start of the file; the text is empty if that fails. */
static const char *read_file(int fd, char text[TEXT_SIZE])
{
	long length = fd < 0 ? 0 : raw_syscall(SYS_pread64, fd, text, TEXT_SIZE - 1, 0);

	text[length > 0 ? length : 0] = '\0';
	return text;
}

/* What follows @key on the line that starts with it, or "". */
static const char *find_line(const char *text, const char *key)
{
	for (const char *at = text; *key && (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return "";
}

/* Anything but a whole number followed by @end gives @otherwise: "max" does, and v1's 2^63. */
static u64 parse_number(const char *text, char end, u64 otherwise)
{
	size_t digits = strspn(text, "0123456789");
	u64 number = 0;

	if (!digits || digits > 18 || text[digits] != end)
		return otherwise;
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

static void open_level(struct cgroup *cgroup, const struct dialect *dialect, const char *directory)
{
	int max = open_file(directory, dialect->max);

	if (max >= 0)
		cgroup->levels[cgroup->depth++] = (struct cgroup_level){
			.max = max,
			.high = open_file(directory, dialect->high),
			.current = open_file(directory, dialect->current),
			.stat = open_file(directory, "memory.stat"),
		};
}

static void close_levels(struct cgroup *cgroup)
{
	while (cgroup->depth) {
		const struct cgroup_level *level = &cgroup->levels[--cgroup->depth];

		raw_syscall(SYS_close, level->max);
		raw_syscall(SYS_close, level->high);
		raw_syscall(SYS_close, level->current);
		raw_syscall(SYS_close, level->stat);
	}
}

/*
 * A container may have its own cgroup mounted at the top while /proc names it by the host's path.
 * The levels that do not exist then have no limit, and the walk ends at the right one.
 */
static void open_levels(struct cgroup *cgroup, const char *membership)
{
	const char *v1_group = find_v1_group(membership);
	const char *group = v1_group ?: find_line(membership, "0::");
	const struct dialect *dialect = v1_group ? &v1 : &v2;
	size_t length = strcspn(group, "\n"), top;
	char directory[PATH_SIZE];

	cgroup->v1 = v1_group;
	/* A path that leaves the namespace's root names none of the cgroups that we can see. */
	if (!strncmp(group, "/../", 4) || !strncmp(group, "/..\n", 4))
		return;
	top = snprintf(directory, sizeof(directory), "%s/%s", cgroup->root, dialect->mount);
	snprintf(directory + top, sizeof(directory) - top, "%.*s", length == 1 ? 0 : (int)length,
		 group);
	for (char *end = strchr(directory, '\0'); end && cgroup->depth < CGROUP_LEVELS;
	     end = strrchr(directory + top, '/')) {
		*end = '\0';
		open_level(cgroup, dialect, directory);
	}
}

static u64 hash_text(const char *text)
{
	u64 hash = 1;

	while (*text)
		hash = hash * 1000003 + (u8)*text++;
	return hash;
}

static void follow_membership(struct cgroup *cgroup)
{
	char text[TEXT_SIZE];
	u64 hash = hash_text(read_file(cgroup->membership, text));

	if (hash == cgroup->membership_hash)
		return;
	cgroup->membership_hash = hash;
	close_levels(cgroup);
	open_levels(cgroup, text);
}

/* Not /proc/self, which is the main thread's, and says nothing true once that has exited. */
void cgroup_open(struct cgroup *cgroup, const char *root)
{
	*cgroup = (struct cgroup){ .root = root,
				   .membership = open_file(root, "proc/thread-self/cgroup"),
				   .statm = open_file(root, "proc/thread-self/statm") };
	follow_membership(cgroup);
}

static bool read_level(const struct cgroup_level *level, const struct dialect *dialect,
		       struct cgroup_memory *memory)
{
	char text[TEXT_SIZE];
	u64 high = parse_number(read_file(level->high, text), '\n', NO_NUMBER);
	u64 max = parse_number(read_file(level->max, text), '\n', NO_NUMBER);

	memory->limit = min_size(high, max);
	if (memory->limit == NO_NUMBER)
		return false;
	memory->used = parse_number(read_file(level->current, text), '\n', 0);
	read_file(level->stat, text);
	for (size_t i = 0; i < ARRAY_SIZE(dialect->droppable); i++) {
		u64 droppable = parse_number(find_line(text, dialect->droppable[i]), '\n', 0);

		memory->used -= min_size(droppable, memory->used);
	}
	return true;
}

static int64_t room_left(const struct cgroup_memory *memory)
{
	return (int64_t)memory->limit - (int64_t)memory->used;
}

bool cgroup_read(struct cgroup *cgroup, struct cgroup_memory *tightest)
{
	struct cgroup_memory level;
	bool found = false;

	follow_membership(cgroup);
	for (unsigned int i = 0; i < cgroup->depth; i++) {
		if (read_level(&cgroup->levels[i], cgroup->v1 ? &v1 : &v2, &level) &&
		    (!found || room_left(&level) < room_left(tightest))) {
			*tightest = level;
			found = true;
		}
	}
	return found;
}

static const char *next_field(const char *text)
{
	text = strchrnul(text, ' ');
	return *text ? text + 1 : text;
}

/* The file starts with the pages that are mapped, resident, and resident but not anonymous. */
bool cgroup_read_own_pages(const struct cgroup *cgroup, u64 *pages)
{
	char text[TEXT_SIZE];
	const char *second = next_field(read_file(cgroup->statm, text));
	u64 resident = parse_number(second, ' ', 0);

	*pages = resident - min_size(parse_number(next_field(second), ' ', 0), resident);
	return resident;
}
