/* SPDX-License-Identifier: MIT */
/*
 * A process on pcmalloc, seen from outside: a running one, or what a core file kept of one. What is
 * read from it is untrusted.
 *
 * A target that fails ends the command, with one line and the matching exit code, unless it has
 * somewhere to record the failure. Then the function returns false, and so do all later ones.
 */
#ifndef TOOL_TARGET_H
#define TOOL_TARGET_H

#include <stdio.h>
#include <sys/types.h>

#include "options/table.h"
#include "stats/anchor.h"
#include "stats/snapshot.h"

struct target;

/* None of these ends the command. They fail with errno set, to EFAULT for an unmapped range. */
struct target_operations {
	bool (*read)(const struct target *target, u64 address, void *buffer, size_t size);
	/* NULL unless the process is running: only then does /proc know of it. */
	bool (*write)(const struct target *target, u64 address, const void *buffer, size_t size);
	/* The mappings, in the format of /proc/PID/maps. The caller closes it. */
	FILE *(*open_maps)(const struct target *target);
};

struct target_failure {
	int code; /* enum exit_code; 0 while all is well */
	char text[508];
};

enum remote_setting {
	SETTING_UNKNOWN, /* the library has no such option, or a value that this command has not */
	SETTING_DEFAULT,
	SETTING_CHANGED,
};

struct target {
	const struct target_operations *operations;
	void *source; /* for the operations */
	struct target_failure *failure; /* or NULL */
	pid_t pid;
	pid_t thread; /* a live one: the first may have exited */
	int image; /* of a running process: its /proc/PID/mem during writes, or -1 */
	char name[16]; /* printable */

	u64 address; /* of the anchor */
	/* As of the last target_refresh(). */
	char release[16]; /* of its library; printable */
	struct layout_entry layout[LAYOUT_COUNT]; /* see description.h */
	u64 profile, gates, mailbox; /* addresses; the last two are 0 before start-up */
	bool waiting; /* it has yet to act on a request */
	u8 settings[OPTION_COUNT_MAX]; /* enum remote_setting, by row of option_table */
	struct options options; /* those that are unknown are zero */
	struct options asked; /* the options, once it has acted on the requests that are waiting */
	char dump_prefix[OPTION_TEXT_SIZE]; /* where this command has asked for dumps to go */
	bool dumps_asked;
};

/* A running process. @failure may be NULL. */
bool target_open_process(struct target *target, pid_t pid, struct target_failure *failure);
/* The same, and far quicker if it still runs the program that it ran @before, which may be NULL. */
bool target_reopen_process(struct target *target, pid_t pid, struct target_failure *failure,
			   const struct target *before);
/* The same for a PID as typed; failure ends the command. */
void target_open(struct target *target, const char *pid);
/* Finds the heap of a target whose fields up to the name are set, and whose others are zero. */
bool target_attach(struct target *target);
/* The same, with no search if the anchor of a heap is at @likely. */
bool target_attach_at(struct target *target, u64 likely);
bool target_refresh(struct target *target);

static inline bool target_is_process(const struct target *target)
{
	return target->operations->write;
}

static inline bool target_failed(const struct target *target)
{
	return target->failure && target->failure->code;
}

/* False if the range cannot be read. That alone is no failure: see target_corrupt(). */
static inline bool target_read(const struct target *target, u64 address, void *buffer, size_t size)
{
	return target->operations->read(target, address, buffer, size);
}

/*
 * A PID outlasts exec, but an open /proc/PID/mem stays with one image. So writes go between these
 * two, where reads use that file too. The first refreshes the target; the second is due even if that
 * fails.
 */
bool target_begin_writes(struct target *target);
void target_end_writes(struct target *target);
bool target_write(const struct target *target, u64 address, const void *buffer, size_t size);
/* NULL on failure. */
FILE *target_open_maps(const struct target *target);
/* Never fails. */
bool target_alive(const struct target *target);

/* These make the target fail, and return false. */
__printf(3, 4) bool target_fail(const struct target *target, int code, const char *format, ...);
bool target_fail_access(const struct target *target, int error);
bool target_fail_starting(const struct target *target);
/* For memory that makes no sense. If the process has exited or called exec, says that instead. */
bool target_corrupt(const struct target *target, const char *why);

/* These leave a request with a running process. Bad @settings end the command. */
bool target_ask_set(struct target *target, const char *settings);
bool target_ask_trim(struct target *target);
/* Has it look at its mailbox, and at the profiler's heartbeat. This is a write. */
bool target_ring(const struct target *target);
/* True once it has acted on every request; false if it has yet to after @wait_ms, or has failed. */
bool target_await(struct target *target, u64 wait_ms);

/* After that, for settings: makes the target fail if it has refused some. */
bool target_accepted(const struct target *target);

static inline bool target_set(struct target *target, const char *settings, u64 wait_ms)
{
	return target_ask_set(target, settings) && target_await(target, wait_ms) &&
	       target_accepted(target);
}

#endif
