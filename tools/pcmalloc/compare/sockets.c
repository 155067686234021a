// SPDX-License-Identifier: MIT
/* Tells from /proc, without connecting, whether a server has begun to listen, and where. */
#include <dirent.h>
#include <limits.h>

#include "compare.h"

/* Each pattern matches the lines of sockets that wait for clients, and takes their address and inode. */
#define INTERNET_LINE(state) "%*s %*[^:]:%x %*s " state " %*s %*s %*s %*s %*s %lu"
#define UNIX_LINE "%*s %*s %*s 00010000 %*s %*s %lu %127[^\n]"

static const struct {
	const char *file;
	const char *internet_line; /* NULL for UNIX_LINE */
} tables[] = {
	{ "net/tcp", INTERNET_LINE("0A") },
	{ "net/tcp6", INTERNET_LINE("0A") },
	{ "net/udp", INTERNET_LINE("07") },
	{ "net/udp6", INTERNET_LINE("07") },
	{ "net/unix", NULL },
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

/* A relative @path is taken to start where the process is now. */
static bool is_in_directory(const struct process *process, const char *path, const char *directory)
{
	char link[64], current[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/cwd", process->pid);
	if (*path != '/' && readlink(link, current, sizeof(current) - 1) > 0)
		path = current;
	return strstr(path, strrchr(directory, '/'));
}

static bool listens_at(const struct process *process, const char *line, const char *internet_line,
		       const struct place *place)
{
	unsigned long inode;
	unsigned int port;
	char path[128] = "";
	bool wanted;

	if (internet_line)
		wanted = sscanf(line, internet_line, &port, &inode) == 2 &&
			 (!place || (int)port == place->port);
	else
		wanted = sscanf(line, UNIX_LINE, &inode, path) >= 1 &&
			 (!place || is_in_directory(process, path, place->directory));
	return wanted && holds_socket(process, inode);
}

static bool is_listening(const struct process *process, const struct place *place)
{
	bool found = false;

	for (size_t i = 0; !found && i < ARRAY_SIZE(tables); i++) {
		FILE *table = process_open_file(process, tables[i].file);
		char line[512];

		if (!table)
			continue;
		while (!found && fgets(line, sizeof(line), table))
			found = listens_at(process, line, tables[i].internet_line, place);
		fclose(table);
	}
	return found;
}

bool tree_listens(const struct process_tree *tree, const struct place *place)
{
	for (size_t i = 0; i < tree->count; i++)
		if (is_listening(&tree->processes[i], place))
			return true;
	return false;
}
