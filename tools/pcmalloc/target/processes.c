// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "../commands.h"
#include "processes.h"

/* Among the flags in /proc/PID/stat. */
#define PF_KTHREAD 0x00200000

FILE *process_open(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

/* Returns the length; a NUL follows. */
static size_t read_text(pid_t pid, const char *name, char *text, size_t size)
{
	FILE *file = process_open(pid, name);
	size_t length = file ? fread(text, 1, size - 1, file) : 0;

	if (file)
		fclose(file);
	text[length] = '\0';
	return length;
}

bool process_read(pid_t pid, struct process *process)
{
	const char *open, *close;
	unsigned int flags;
	char text[512];

	*process = (struct process){ .pid = pid };
	read_text(pid, "stat", text, sizeof(text));
	/* The name between the brackets may hold brackets itself. */
	open = strchr(text, '(');
	close = strrchr(text, ')');
	errno = ESRCH;
	if (!open || !close ||
	    sscanf(close, ") %*c %d %*d %*d %*d %*d %u", &process->parent, &flags) != 2)
		return false;
	memcpy(process->name, open + 1, min_size(close - open - 1, sizeof(process->name) - 1));
	return !(flags & PF_KTHREAD);
}

struct process *processes_list(size_t *count)
{
	DIR *directory = opendir("/proc");
	struct process *list = NULL, process;
	const struct dirent *entry;

	if (!directory)
		fail(EXIT_FAILURE, "cannot read /proc: %m");
	*count = 0;
	while ((entry = readdir(directory))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid && pid != getpid() && process_read(pid, &process))
			*append(list, *count) = process;
	}
	closedir(directory);
	return list;
}

static bool ends_in(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return !strcmp(slash ? slash + 1 : path, name);
}

static bool program_is_named(pid_t pid, const char *name)
{
	static const char deleted[] = " (deleted)"; /* as after an upgrade */
	char link[64], path[PATH_MAX] = "", *mark;

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (readlink(link, path, sizeof(path) - 1) < 0)
		return false;
	mark = strstr(path, deleted);
	if (mark)
		*mark = '\0';
	return !strcmp(path, name) || ends_in(path, name);
}

bool process_is_named(const struct process *process, const char *name)
{
	char words[PATH_MAX];
	size_t length;

	if (!strcmp(process->name, name) || program_is_named(process->pid, name))
		return true;
	if (strncmp(process->name, name, sizeof(process->name) - 1) != 0)
		return false;
	/* The kernel cut a long name short. A script's whole name follows its interpreter's. */
	length = read_text(process->pid, "cmdline", words, sizeof(words));
	for (const char *word = words; word < words + length; word += strlen(word) + 1)
		if (ends_in(word, name))
			return true;
	return false;
}
