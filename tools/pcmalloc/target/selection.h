/* SPDX-License-Identifier: MIT */
/*
 * The processes that a command is about: any number of PIDs, --tree, --name and --cgroup, which add
 * up. One bare PID that fails ends the command. Any other process that fails is left out.
 */
#ifndef TOOL_SELECTION_H
#define TOOL_SELECTION_H

#include <getopt.h>

#include "target.h"

/* Clear of every command's own flags. */
enum selector_kind {
	SELECT_PID = 0x1000,
	SELECT_TREE,
	SELECT_NAME,
	SELECT_CGROUP,
	SELECT_ALL,
};

/* For a command's table of flags. */
#define SELECTION_FLAGS                                           \
	{ "tree", required_argument, NULL, SELECT_TREE },         \
		{ "name", required_argument, NULL, SELECT_NAME }, \
	{                                                         \
		"cgroup", required_argument, NULL, SELECT_CGROUP  \
	}

struct selector {
	enum selector_kind kind;
	const char *text;
	pid_t pid;
};

/* All zeros to begin with. */
struct selection {
	struct selector *selectors;
	size_t selector_count;
	struct target *targets; /* by PID; those that failed too */
	struct outcome *outcomes; /* one for each */
	size_t count;
	bool outlasts_processes; /* then not even one bare PID ends the command */
};

/* Returns false, and does nothing, unless @flag is a selector_kind. */
bool selection_add(struct selection *selection, int flag, const char *text);
/* Whether it is just one PID. Output then keeps to the form for a single process. */
bool selection_is_bare(const struct selection *selection);

/* Finds and opens the processes, afresh if it is called again. Returns how many are open. */
size_t selection_scan(struct selection *selection);
/* The same, with notes on those left out. Ends the command if none is open. */
void selection_open(struct selection *selection);
/* How many have failed with @code, or with 0 how many have not failed. */
size_t selection_count(const struct selection *selection, int code);
/*
 * Writes a note for each process that has failed since the last call, and returns the command's
 * exit code. A process that went away does not spoil that, unless all did.
 */
int selection_report(struct selection *selection);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define for_each_target(target, selection)                                      \
	for (struct target *target = (selection)->targets;                      \
	     (target) != (selection)->targets + (selection)->count; (target)++) \
		if (target_failed(target)) {                                    \
		} else
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
