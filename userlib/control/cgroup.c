// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/syscall.h"
#include "control/cgroup.h"

/* Far from the numbers that programs choose for themselves, yet under the usual limit of 1,024. */
#define FIRST_HELD_FD 1000
/* A JVM opens the same files, so ours are known by their offsets, which pread() leaves alone. */
#define MARK 0x70636d00L
#define NAME_FILE (CGROUP_LEVELS * NR_CGROUP_FILES)

static const char file_names[2][NR_CGROUP_FILES][24] = {
	{ "memory.max", "memory.high", "memory.stat" },
	{ "memory.limit_in_bytes", "", "memory.stat" },
};

/* What follows @key on the line that starts with it, or else the end of the text. */
static const char *find_line(const char *text, const char *key)
{
	for (const char *at = text; (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return strchr(text, '\0');
}

/* Anything but a whole number up to the line's end gives 0: "max" does, and so does v1's 2^63. */
static size_t parse_number(const char *text)
{
	size_t digits = strspn(text, "0123456789"), number = 0;

	if (digits > 18 || text[digits] != '\n')
		return 0;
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

/* From Linux 6.7, the files of a cgroup that has been removed no longer tell their offsets. */
static bool is_ours(const struct cgroup *cgroup, size_t index)
{
	long offset;

	if (!cgroup->held)
		return true;
	offset = raw_syscall(SYS_lseek, cgroup->fds[index], 0, SEEK_CUR);
	return offset == MARK + (long)index || offset == -ENODEV;
}

bool cgroup_is_intact(const struct cgroup *cgroup)
{
	for (size_t i = 0; i < ARRAY_SIZE(cgroup->fds); i++)
		if (cgroup->fds[i] >= 0 && !is_ours(cgroup, i))
			return false;
	return true;
}

static void close_files(struct cgroup *cgroup, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		if (cgroup->fds[i] >= 0 && is_ours(cgroup, i))
			raw_syscall(SYS_close, cgroup->fds[i]);
		cgroup->fds[i] = -1;
	}
}

void cgroup_close(struct cgroup *cgroup)
{
	close_files(cgroup, 0, ARRAY_SIZE(cgroup->fds));
	cgroup->levels = 0;
}

/* The text is empty if the file is absent or cannot be read. */
static const char *read_text(struct cgroup *cgroup, size_t index)
{
	long length = 0;

	if (cgroup->fds[index] >= 0)
		length = raw_syscall(SYS_pread64, cgroup->fds[index], cgroup->text,
				     sizeof(cgroup->text) - 1, 0);
	cgroup->text[length > 0 ? length : 0] = '\0';
	return cgroup->text;
}

static size_t read_limit(struct cgroup *cgroup, size_t level, enum cgroup_file file)
{
	return parse_number(read_text(cgroup, level * NR_CGROUP_FILES + file));
}

/* The path of the process's memory cgroup, or "". */
static const char *read_name(struct cgroup *cgroup, bool *v1)
{
	const char *text = read_text(cgroup, NAME_FILE), *v1_name = find_v1_group(text);
	const char *name = v1_name ?: find_line(text, "0::");

	cgroup->text[strchrnul(name, '\n') - text] = '\0';
	*v1 = v1_name;
	return name;
}

/* Opens the path that is in the text. */
static int open_path(const struct cgroup *cgroup)
{
	return (int)raw_syscall(SYS_openat, AT_FDCWD, cgroup->text,
				O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

/* The level's name is the first @length bytes of the cgroup's. False if it has no controller. */
static bool add_level(struct cgroup *cgroup, const char *root, size_t length)
{
	size_t level = cgroup->levels, first = level * NR_CGROUP_FILES;

	for (size_t file = 0; file < NR_CGROUP_FILES; file++) {
		const char *name = file_names[cgroup->v1][file];

		if (!*name)
			continue;
		if (file == CGROUP_STAT && level && !read_limit(cgroup, level, CGROUP_MAX) &&
		    !read_limit(cgroup, level, CGROUP_HIGH)) {
			close_files(cgroup, first, NR_CGROUP_FILES);
			return true;
		}
		snprintf(cgroup->text, sizeof(cgroup->text), "%s/sys/fs/cgroup%s%.*s/%s", root,
			 cgroup->v1 ? "/memory" : "", (int)length, cgroup->name, name);
		cgroup->fds[first + file] = open_path(cgroup);
		if (cgroup->fds[first + CGROUP_MAX] < 0)
			return false;
	}
	cgroup->levels++;
	return true;
}

/*
 * A container may have its own cgroup mounted at the top while /proc names it by the host's path.
 * The levels that do not exist are then passed over, and the walk ends at the right one.
 */
bool cgroup_open(struct cgroup *cgroup, const char *root, const char *process)
{
	const char *name, *end;

	memset(cgroup->fds, -1, sizeof(cgroup->fds));
	cgroup->levels = 0;
	cgroup->held = cgroup->exact = false;
	snprintf(cgroup->text, sizeof(cgroup->text), "%s/proc/%s/cgroup", root, process);
	cgroup->fds[NAME_FILE] = open_path(cgroup);
	name = read_name(cgroup, &cgroup->v1);
	snprintf(cgroup->name, sizeof(cgroup->name), "%s", strcmp(name, "/") ? name : "");
	name = cgroup->name;
	/* A path that leaves the namespace's root names none of the cgroups that we can see. */
	end = !strncmp(name, "/../", 4) || !strcmp(name, "/..") ? NULL : strchr(name, '\0');
	for (; end && cgroup->levels < CGROUP_LEVELS; end = memrchr(name, '/', end - name)) {
		/* The top is the container's own cgroup under any name, even after a restore. */
		if (end == name && !cgroup->levels)
			close_files(cgroup, NAME_FILE, 1);
		cgroup->exact |= add_level(cgroup, root, end - name) && !*end;
	}
	if (!cgroup->levels)
		cgroup_close(cgroup);
	return cgroup->levels;
}

bool cgroup_hold(struct cgroup *cgroup)
{
	for (size_t i = 0; i < ARRAY_SIZE(cgroup->fds); i++) {
		long fd = cgroup->fds[i], mark = MARK + (long)i;

		if (fd < 0)
			continue;
		cgroup->fds[i] = (int)raw_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, FIRST_HELD_FD);
		raw_syscall(SYS_close, fd);
		if (raw_syscall(SYS_lseek, cgroup->fds[i], mark, SEEK_SET) != mark)
			return false;
	}
	cgroup->held = true;
	return true;
}

/* Each of the @keys ends in a zero byte, and an empty one ends the list. */
static size_t sum_lines(const char *text, const char *keys)
{
	size_t sum = 0;

	for (; *keys; keys += strlen(keys) + 1)
		sum += parse_number(find_line(text, keys));
	return sum;
}

/*
 * Page cache and lazily freed pages are on the lists of file pages, and do not count. The anonymous
 * lists also have shared memory, and the rest of a huge page that was given back in part.
 */
static size_t unreclaimable(const char *stat, bool v1)
{
	size_t kernel, slab;

	if (v1)
		return sum_lines(stat,
				 "total_active_anon \0total_inactive_anon \0total_unevictable \0");
	/* Linux has had the line "kernel" since 5.18. */
	kernel = sum_lines(stat, "kernel \0");
	slab = sum_lines(stat, "slab_reclaimable \0");
	kernel = kernel > slab ?
			 kernel - slab :
			 sum_lines(stat, "kernel_stack \0pagetables \0slab_unreclaimable \0");
	return kernel + sum_lines(stat, "active_anon \0inactive_anon \0unevictable \0sock \0");
}

static void read_level(struct cgroup *cgroup, size_t level, struct cgroup_memory *memory)
{
	size_t bytes[NR_CGROUP_LIMITS] = { read_limit(cgroup, level, CGROUP_MAX),
					   read_limit(cgroup, level, CGROUP_HIGH) };
	const char *stat;
	size_t used;

	if (!cgroup->v1 && !bytes[CGROUP_MAX] && !bytes[CGROUP_HIGH])
		return;
	stat = read_text(cgroup, level * NR_CGROUP_FILES + CGROUP_STAT);
	used = unreclaimable(stat, cgroup->v1);
	/* This line of v1 covers all ancestors, even those that a container cannot see. */
	bytes[CGROUP_MAX] = sum_lines(stat, "hierarchical_memory_limit \0") ?: bytes[CGROUP_MAX];
	for (size_t kind = 0; kind < NR_CGROUP_LIMITS; kind++)
		memory->limits[kind] = cgroup_nearer(memory->limits[kind],
						     (struct cgroup_limit){ bytes[kind], used });
}

static bool has_left(struct cgroup *cgroup)
{
	bool v1;
	const char *name = read_name(cgroup, &v1);

	/* v1 names its root once the main thread has ended. */
	return *name && !(v1 && !strcmp(name, "/")) &&
	       strncmp(name, cgroup->name, sizeof(cgroup->name) - 1) != 0;
}

/* The second check is for a file that was replaced during the reading, whose text means nothing. */
enum cgroup_status cgroup_read(struct cgroup *cgroup, struct cgroup_memory *memory)
{
	bool left;

	*memory = (struct cgroup_memory){ 0 };
	if (!cgroup_is_intact(cgroup))
		return CGROUP_CLOSED;
	left = cgroup->held && has_left(cgroup);
	for (size_t level = 0; !left && level < cgroup->levels; level++)
		read_level(cgroup, level, memory);
	return !cgroup_is_intact(cgroup) ? CGROUP_CLOSED : left ? CGROUP_LEFT : CGROUP_READ;
}
