/* SPDX-License-Identifier: MIT */
/*
 * pcmalloc compare. A first, untimed run shows that the program works and which allocator it brings
 * along. Then the contenders take turns. Every command runs as a job, whose processes can all be
 * found, measured and stopped; a witness inside them tells whose malloc they really have.
 */
#ifndef TOOL_COMPARE_H
#define TOOL_COMPARE_H

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>
#include <unistd.h>

#include "../common/allocators.h"
#include "../common/busy.h"
#include "../common/series.h"
#include "../common/text.h"
#include "commands.h"

#define fail_errno(what) fail(EXIT_FAILURE, "%s: %s", what, strerror(errno))

struct plan {
	char **command;
	const char *load, *ready; /* for the shell, or NULL */
	const char *only;
	const char *libraries[MAX_CONTENDERS];
	size_t nr_libraries;
	int runs;
	double idle_seconds, wait_seconds;
	bool any_status, json;
};

enum measure {
	WALL_TIME,
	CPU_TIME,
	PEAK_MEMORY,
	PEAK_ANONYMOUS,
	IDLE_MEMORY,
	IDLE_ANONYMOUS,
	NR_MEASURES
};

struct contender {
	const char *name;
	const char *source; /* its library, where the user knows it */
	const char *library; /* as the witness must name it; NULL accepts any */
	const char *preload;
	const char *error; /* its first failure, which is its last run */
	struct series measures[NR_MEASURES];
};

struct field {
	size_t count;
	struct contender contenders[MAX_CONTENDERS];
};

/* ---- compare_tree.c: the descendants of a process, from /proc ---- */

struct member {
	pid_t pid, parent;
	char name[16], state;
	unsigned long ticks; /* of CPU time */
	unsigned long stack; /* where it begins, which changes with exec */
	/* From tree_measure(). */
	double memory, anonymous; /* its share, in bytes */
	bool forbidden;
};

struct tree {
	size_t count;
	struct member *members; /* for the caller to free */
};

struct tree tree_below(pid_t root);
void tree_measure(struct tree *tree);
FILE *open_member_file(const struct member *member, const char *name);

/* ---- compare_sockets.c ---- */

bool tree_is_listening(const struct tree *tree);

/* ---- compare_job.c ---- */

#define OUTPUT_KEPT 2048

/* In memory that is shared with the job's keeper. */
struct job {
	pid_t keeper;
	_Atomic bool ended; /* the command itself; what it started may go on */
	int status, exec_error;
	double seconds;
	/* These are final after job_stop(). */
	double cpu_seconds, largest_rss;
	bool left_processes, was_killed, survived;
	size_t output_length;
	char output[OUTPUT_KEPT]; /* the end of it */
};

/* From here on, signals take effect only in jobs_wait(). They stop every job and call @clean_up. */
void jobs_init(void (*clean_up)(void));
/* Returns early when something happens to a job. */
void jobs_wait(double seconds);
/* @preload goes in front of LD_PRELOAD, unless it is NULL. @input is a descriptor, or -1. */
struct job *job_start(char *const *argv, const char *preload, int input);
struct job *job_start_shell(const char *script, const char *preload, int input);
bool job_has_processes(const struct job *job);
/* Returns a copy of the job, which is over. */
struct job job_stop(struct job *job);

/* ---- compare_input.c: the same standard input for every run ---- */

int input_begin(void);
void input_end(void);

/* ---- compare_scratch.c: files that a program can reach after changing its user ---- */

void scratch_create(void);
void scratch_remove(void);
/* Returns the path of a new, empty file that is as hard to guess as a password. */
const char *scratch_secret_file(void);
/* @path, or a copy of it, fit for LD_PRELOAD and readable by every user. */
const char *scratch_share(const char *path);

/* ---- compare_witness.c: whether the allocator was really in use ---- */

/* Returns what to put first in LD_PRELOAD. */
const char *witness_init(void);
void witness_begin(void);
void witness_sample(const struct tree *tree);
/* NULL, or why the run does not count as one on @library. */
const char *witness_objection(const char *command, const char *library);
/* A library whose malloc was used since witness_begin(), and whose path has @word; or NULL. */
const char *witness_library_with(const char *word);
const char *witness_library_other_than(const char *library);

/* ---- compare_field.c ---- */

void field_find(struct field *field, const struct plan *plan);
/* The program with nothing but the witness. */
struct contender field_as_it_is(void);
/* Adapts the preloads to the allocator that the last run brought along, if it did. */
void field_displace_linked(struct field *field);

/* ---- compare_run.c ---- */

struct outcome {
	const char *error; /* NULL if the run counts */
	struct job culprit; /* whose output may explain the error */
	int status; /* of what was timed */
	double measures[NR_MEASURES]; /* NAN where not measured */
};

/* For @status: whichever the program exits with. */
#define ANY_EXIT_STATUS (-1)

struct outcome run_once(const struct plan *plan, const struct contender *contender, int status);

/* ---- compare_report.c ---- */

/* Keeps @text for the report, once. */
void add_note(const char *text);
void print_report(const struct plan *plan, const struct field *field, double busy_share);

#endif
