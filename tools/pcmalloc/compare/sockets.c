// SPDX-License-Identifier: MIT
/* Tells from /proc, without connecting, whether a server has begun to listen. */
#include <dirent.h>

#include "compare.h"

/* Each pattern matches the lines of sockets that wait for clients, and takes their inode. */
#define INTERNET_LINE(state) "%*s %*s %*s " state " %*s %*s %*s %*s %*s %lu"

static const struct {
	const char *file, *pattern;
} tables[] = {
	{ "net/tcp", INTERNET_LINE("0A") },
	{ "net/tcp6", INTERNET_LINE("0A") },
	{ "net/udp", INTERNET_LINE("07") },
	{ "net/udp6", INTERNET_LINE("07") },
	{ "net/unix", "%*s %*s %*s 00010000 %*s %*s %lu" },
};

static bool holds_socket(const struct process *process, unsigned long inode)
{
	char path[64], wanted[64];
	bool found = false;
	DIR *descriptors;

	snprintf(path, sizeof(path), "/proc/%d/fd", process->pid);
	snprintf(wanted, sizeof(wanted), "socket:[%lu]", inode);
	descriptors = opendir(path);
	if (!descriptors)
		return false;
	for (struct dirent *entry; !found && (entry = readdir(descriptors));) {
		char target[64] = "";

		found = readlinkat(dirfd(descriptors), entry->d_name, target, sizeof(target) - 1) >
				0 &&
			!strcmp(target, wanted);
	}
	closedir(descriptors);
	return found;
}

static bool is_listening(const struct process *process)
{
	bool found = false;

	for (size_t i = 0; !found && i < ARRAY_SIZE(tables); i++) {
		FILE *table = process_open_file(process, tables[i].file);
		unsigned long inode;
		char line[512];

		if (!table)
			continue;
		while (!found && fgets(line, sizeof(line), table))
			found = sscanf(line, tables[i].pattern, &inode) == 1 &&
				holds_socket(process, inode);
		fclose(table);
	}
	return found;
}

bool tree_is_listening(const struct process_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (is_listening(&tree->processes[i]))
			return true;
	return false;
}
