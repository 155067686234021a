/* SPDX-License-Identifier: MIT */
/*
 * A running process, seen from outside. What is read from it is untrusted. Unless a function says
 * otherwise, failure ends the command with one line and the matching exit code.
 */
#ifndef TOOL_TARGET_H
#define TOOL_TARGET_H

#include <sys/types.h>

#include "control/mailbox.h"
#include "stats/anchor.h"

struct target {
	pid_t pid;
	pid_t thread; /* a live one: the first may have exited */
	char name[16]; /* printable */
	bool may_exit; /* if it does, the command ends in success */
	u64 address; /* of the anchor */
	struct anchor anchor; /* copies, as of the last target_refresh() */
	struct mailbox mailbox;
	struct options options;
};

void target_open(struct target *target, const char *pid);
void target_refresh(struct target *target);

/* Returns false if the range is not mapped. */
bool target_read(const struct target *target, u64 address, void *buffer, size_t size);
void target_write(const struct target *target, u64 address, const void *buffer, size_t size);
__noreturn void target_corrupt(const struct target *target, const char *why);
/* Never fails. */
bool target_alive(const struct target *target);

/* These return true once the process has acted, or false if it has yet to after @wait_ms. */
bool target_set(struct target *target, const char *settings, u64 wait_ms);
bool target_trim(struct target *target, u64 wait_ms);

#endif
