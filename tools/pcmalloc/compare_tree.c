// SPDX-License-Identifier: MIT
/* Finds a job's processes and reads their memory, while they fork, exec and exit. */
#include <dirent.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#include "compare.h"

FILE *open_member_file(const struct member *member, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", member->pid, name);
	return fopen(path, "re");
}

/* False if the process has gone. Its name may hold any character, ')' too. */
static bool read_stat(struct member *member)
{
	FILE *file = open_member_file(member, "stat");
	char text[1024] = "", *name, *end;
	unsigned long user, system;
	size_t length;

	if (!file)
		return false;
	length = fread(text, 1, sizeof(text) - 1, file);
	fclose(file);
	name = strchr(text, '(');
	end = memrchr(text, ')', length);
	if (!name || !end ||
	    sscanf(end,
		   ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu %lu"
		   " %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lu",
		   &member->state, &member->parent, &user, &system, &member->stack) != 5)
		return false;
	snprintf(member->name, sizeof(member->name), "%.*s", (int)(end - name - 1), name + 1);
	member->ticks = user + system;
	return true;
}

static struct tree all_processes(void)
{
	DIR *proc = opendir("/proc");
	struct tree all = { 0 };
	size_t capacity = 0;

	if (!proc)
		fail_errno("/proc");
	for (struct dirent *entry; (entry = readdir(proc));) {
		struct member member = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (!member.pid || !read_stat(&member))
			continue;
		if (all.count == capacity) {
			capacity = 2 * capacity + 256;
			all.members = reallocarray(all.members, capacity, sizeof(member));
			if (!all.members)
				fail_errno("/proc");
		}
		all.members[all.count++] = member;
	}
	closedir(proc);
	return all;
}

/* Moves the children of @parent from the rest of @all to the end of its first @found. */
static size_t gather_children(struct tree *all, size_t found, pid_t parent)
{
	for (size_t i = found; i < all->count; i++) {
		struct member member = all->members[i];

		if (member.parent == parent) {
			all->members[i] = all->members[found];
			all->members[found++] = member;
		}
	}
	return found;
}

struct tree tree_below(pid_t root)
{
	struct tree tree = all_processes();
	size_t found = gather_children(&tree, 0, root);

	for (size_t i = 0; i < found; i++)
		found = gather_children(&tree, found, tree.members[i].pid);
	tree.count = found;
	return tree;
}

static void read_memory(struct member *member)
{
	FILE *file = open_member_file(member, "smaps_rollup");
	char line[256];
	double kib;

	member->forbidden = !file && errno == EACCES;
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "Pss: %lf", &kib) == 1)
			member->memory = kib * KiB;
		else if (sscanf(line, "Pss_Anon: %lf", &kib) == 1)
			member->anonymous = kib * KiB;
	}
	fclose(file);
}

/* As after vfork(), when each of the two shows all the memory as its own. */
static bool borrows_parents_memory(const struct member *member)
{
	return syscall(SYS_kcmp, member->pid, member->parent, KCMP_VM, 0, 0) == 0;
}

/*
 * A page's cost is split among those who map it. When one of them exits or execs, its share passes
 * to the others, whom we may read later. So only those count that are still there at the end.
 */
void tree_measure(struct tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (!borrows_parents_memory(&tree->members[i]))
			read_memory(&tree->members[i]);
	for (size_t i = 0; i < tree->count; i++) {
		struct member *member = &tree->members[i], now = *member;

		if (read_stat(&now) && now.stack == member->stack && now.state != 'Z')
			continue;
		member->memory = member->anonymous = 0;
		member->forbidden = false;
	}
}
