/* SPDX-License-Identifier: MIT */
/* Finds a process's descendants in /proc and reads their memory, while they fork, exec and exit. */
#ifndef MEASURE_PROCESS_TREE_H
#define MEASURE_PROCESS_TREE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct process {
	pid_t pid, parent;
	char name[16], state;
	int threads;
	unsigned long ticks; /* of CPU time */
	unsigned long reaped_ticks; /* of the children that it has waited for */
	unsigned long stack; /* where it begins, which changes with exec */
	/* From process_tree_measure(). */
	double rss, pss, anonymous; /* in bytes; the last is a part of the PSS */
	bool forbidden;
};

struct process_tree {
	size_t count;
	struct process *processes; /* for the caller to free */
};

/* The descendants of @root, without @root itself. */
struct process_tree process_tree_below(pid_t root);
/* The CPU time of the descendants of @root, both the living and those that were waited for. */
double cpu_seconds_below(pid_t root);
void process_tree_measure(struct process_tree *tree);
FILE *process_open_file(const struct process *process, const char *name);

#endif
