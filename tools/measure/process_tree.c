// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../common/array.h"
#include "process_tree.h"

FILE *process_open_file(const struct process *process, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", process->pid, name);
	return fopen(path, "re");
}

/* False if the process has gone. Its name may hold any character, ')' too. */
static bool read_stat(struct process *process)
{
	FILE *file = process_open_file(process, "stat");
	char text[1024] = "", *name, *end;
	unsigned long user, system, reaped_user, reaped_system;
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
		   " %lu %lu %*s %*s %d %*s %*s %*s %*s %*s %*s %*s %lu",
		   &process->state, &process->parent, &user, &system, &reaped_user, &reaped_system,
		   &process->threads, &process->stack) != 8)
		return false;
	snprintf(process->name, sizeof(process->name), "%.*s", (int)(end - name - 1), name + 1);
	process->ticks = user + system;
	process->reaped_ticks = reaped_user + reaped_system;
	return true;
}

static struct process_tree all_processes(void)
{
	DIR *proc = opendir("/proc");
	struct process_tree all = { 0 };

	if (!proc)
		err(EXIT_FAILURE, "/proc");
	for (struct dirent *entry; (entry = readdir(proc));) {
		struct process process = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (process.pid && read_stat(&process))
			*append(all.processes, all.count) = process;
	}
	closedir(proc);
	return all;
}

/* Moves the children of @parent from the rest of @all to the end of its first @found. */
static size_t gather_children(struct process_tree *all, size_t found, pid_t parent)
{
	for (size_t i = found; i < all->count; i++) {
		struct process process = all->processes[i];

		if (process.parent == parent) {
			all->processes[i] = all->processes[found];
			all->processes[found++] = process;
		}
	}
	return found;
}

struct process_tree process_tree_below(pid_t root)
{
	struct process_tree tree = all_processes();
	size_t found = gather_children(&tree, 0, root);

	for (size_t i = 0; i < found; i++)
		found = gather_children(&tree, found, tree.processes[i].pid);
	tree.count = found;
	return tree;
}

static double seconds_of_ticks(unsigned long ticks)
{
	return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

/* A process's clock is exact, while its ticks are rounded down to hundredths of a second. */
static double cpu_seconds_of_process(const struct process *process)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(process->pid, &clock) || clock_gettime(clock, &used))
		return seconds_of_ticks(process->ticks);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double cpu_seconds_below(pid_t root)
{
	struct process top = { .pid = root };
	double seconds = read_stat(&top) ? seconds_of_ticks(top.reaped_ticks) : 0;
	struct process_tree tree = process_tree_below(root);

	for (const struct process *p = tree.processes; p < tree.processes + tree.count; p++)
		seconds += cpu_seconds_of_process(p) + seconds_of_ticks(p->reaped_ticks);
	free(tree.processes);
	return seconds;
}

static void read_memory(struct process *process)
{
	FILE *file = process_open_file(process, "smaps_rollup");
	char line[256];
	double kib;

	process->forbidden = !file && errno == EACCES;
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "Pss: %lf", &kib) == 1)
			process->pss = kib * KiB;
		else if (sscanf(line, "Rss: %lf", &kib) == 1)
			process->rss = kib * KiB;
		else if (sscanf(line, "Pss_Anon: %lf", &kib) == 1)
			process->anonymous = kib * KiB;
	}
	fclose(file);
}

/* After vfork(), parent and child share an address space, and each reports all of it. */
static bool borrows_parents_memory(const struct process *process)
{
	return syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0, 0) == 0;
}

/*
 * PSS splits a page among the processes that map it. When one of them exits or execs, its share
 * passes to the others, which may be read later. To count no share twice, only the processes that
 * are still there at the end count.
 */
void process_tree_measure(struct process_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (!borrows_parents_memory(&tree->processes[i]))
			read_memory(&tree->processes[i]);
	for (size_t i = 0; i < tree->count; i++) {
		struct process *process = &tree->processes[i], now = *process;

		if (read_stat(&now) && now.stack == process->stack && now.state != 'Z')
			continue;
		process->pss = process->anonymous = process->rss = 0;
		process->forbidden = false;
	}
}
