/* SPDX-License-Identifier: MIT */
/* A job is a command with all the processes that it starts, which are timed and stopped as one. */
#ifndef MEASURE_JOB_H
#define MEASURE_JOB_H

#include <sys/types.h>

#include "base/compiler.h"
#include "cpus.h"

#define NO_INPUT (-1)
/* This much of the output's start is kept, and this much of its end. */
#define OUTPUT_END_BYTES MiB

/* The characters that need no quotes. */
#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
#define SHELL_ARGV(script) ((char *[]){ "/bin/sh", "-c", (char *)(script), NULL })

struct job_spec {
	char *const *argv;
	int input; /* a descriptor, or NO_INPUT */
	/* Each of these may be NULL. */
	const char *preload; /* goes in front of LD_PRELOAD */
	char *const *environment; /* "NAME=VALUE" sets and "NAME" removes; ends with NULL */
	const struct cpu_mask *cpus;
};

/* A job's state lies in memory that the tool shares with the job's supervisor. */
struct job {
	struct job *next;
	pid_t supervisor; /* the job's processes are its descendants */
	_Atomic bool ended; /* the command itself; what it started may go on */
	int status, exec_error;
	double seconds;
	/* These are final once the job is stopped. */
	double cpu_seconds, largest_rss, page_faults;
	bool left_processes, was_killed, survived;
	/* Standard output and error as one string, with '\n' for '\r' and a space for '\0'. */
	size_t output_length;
	char output[4 * OUTPUT_END_BYTES];
};

/*
 * From here on, a signal such as Ctrl-C's is noticed only in jobs_wait(), and stops every job. The
 * tool may then report what it has: it dies of the signal when it exits.
 */
void jobs_init(void);
/* Returns early when something happens to a job, and in any case within a second. */
void jobs_wait(double seconds);
/* Whether such a signal has come. A run that was going on then does not count. */
bool jobs_interrupted(void);

struct job *job_start(struct job_spec spec);
bool job_command_is_running(const struct job *job);
bool job_has_processes(const struct job *job);
/* Of all the processes that it has had. The job must not be stopped. */
double job_cpu_seconds_so_far(const struct job *job);
/* Returns at once, so that several jobs can stop at the same time. job_stop() must follow. */
void job_ask_to_stop(const struct job *job);
/* Sends SIGTERM and later SIGKILL to its processes, and returns when they are gone. */
void job_stop(struct job *job);
/* Waits for the command to end, then stops the job. */
void job_finish(struct job *job);
/* Takes a stopped job, or NULL. */
void job_free(struct job *job);
/* "exited with status 1", "was killed: ..." or "cannot be run: ...". */
const char *job_ending(const struct job *job);

#endif
