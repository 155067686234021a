/* SPDX-License-Identifier: MIT */
/*
 * pcmalloc compare. A first, untimed run shows that the program works and which allocator it brings
 * along. Then the contenders take turns, or with --paired run at once. A probe library in each
 * process tells whose malloc it really has.
 */
#ifndef TOOL_COMPARE_H
#define TOOL_COMPARE_H

#include <errno.h>
#include <math.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "../../measure/busy.h"
#include "../../measure/comparison.h"
#include "../../measure/progress.h"
#include "../commands.h"

#define fail_errno(what) fail(EXIT_FAILURE, "%s: %s", what, strerror(errno))

enum {
	WALL_TIME,
	CPU_TIME,
	LOAD_CPU_TIME,
	CPU_PER_REQUEST,
	PEAK_MEMORY,
	PEAK_ANONYMOUS,
	IDLE_MEMORY,
	IDLE_ANONYMOUS,
	PAGE_FAULTS,
	FIRST_USER_METRIC, /* those of --metric follow */
};

struct plan {
	char **arguments; /* of "pcmalloc compare", for the report */
	char **command;
	const char *load, *ready; /* for the shell, or NULL */
	struct contender_request contenders;
	int runs; /* 0 with --paired: as many as it takes */
	double idle_seconds, wait_seconds;
	double timeout; /* 0 if not given */
	bool any_status, paired, json;
	const char *html;
	int nr_metrics;
	int count_metric; /* that of --metric NAME:count, or 0 */
	int time_metric; /* which the comparison goes by */
	struct cpu_mask shared_cpus; /* with --paired, after the untimed run */
	struct metric_info metrics[MAX_METRICS];
	regex_t patterns[MAX_METRICS]; /* from FIRST_USER_METRIC on */
};

/* ---- plan.c ---- */

void plan_parse(struct plan *plan, int argc, char **argv);

/* ---- user_metric.c: figures from a program's output ---- */

/* @definition is the value of --metric. A bad one ends the command. */
void user_metric_add(struct plan *plan, const char *definition);
/* Returns NULL or an error. @value stays as it is if the pattern matches nothing in @output. */
const char *user_metric_read(const struct plan *plan, int metric, const char *output,
			     double *value);

/* ---- place.c: a run's own directory and port ---- */

struct place {
	char *directory;
	int port;
};

struct place place_create(void);
void place_remove(struct place *place);
/* As job_start(), with {dir} and {port} filled in, and with both in the environment. */
struct job *place_start_job(const struct place *place, struct job_spec spec);

/* ---- sockets.c ---- */

/* Whether a process listens on the port or in the directory of @place; if that is NULL, anywhere. */
bool tree_listens(const struct process_tree *tree, const struct place *place);

/* ---- input.c: the same standard input for every run ---- */

/* Returns a descriptor or NO_INPUT for one of @readers. Close it once the job has started. */
int input_open(int readers);
void input_close(int input);
void input_end(void);

/* ---- scratch.c: files that a program can reach after changing its user ---- */

void scratch_create(void);
/* Returns the path of a new, empty file that is as hard to guess as a password. */
const char *scratch_secret_file(void);
/* Returns the path of a new, empty directory, which a shell script can name without quotes. */
char *scratch_new_directory(void);
/* Removes @path with all that is in it. */
void scratch_remove(const char *path);
/* @path, or a copy of it, fit for LD_PRELOAD and readable by every user. */
const char *scratch_share(const char *path);

/* ---- probe_log.c: whether the allocator was really in use ---- */

struct probe_log {
	const char *path;
	struct sighting *sightings;
};

/* Empties @log, which may be all zero. The probes of the jobs that start next write to it. */
void probe_log_begin(struct probe_log *log);
void probe_log_sample(struct probe_log *log, const struct process_tree *tree);
/* NULL, or why the run does not count as one on @library. A @library of NULL accepts any. */
const char *probe_log_check(struct probe_log *log, const char *command, const char *library);
/* A library whose malloc was used, and whose path has @word; or NULL. */
const char *probe_log_library_with(struct probe_log *log, const char *word);
const char *probe_log_library_other_than(struct probe_log *log, const char *library);

/* ---- preloads.c: what each contender puts in LD_PRELOAD ---- */

void preloads_find(struct contenders *contenders, struct contender_request request);
/* These take NULL for the program as it is. The second gives the path that the probe must log. */
const char *preload_of(const struct contender *contender);
const char *preload_expected(const struct contender *contender);
/* Adapts the preloads to the allocator that the program of @log brought along, if it did. */
void preloads_displace_linked(struct contenders *contenders, struct probe_log *log);

/* ---- run.c ---- */

/* For a status: whichever the program exits with. */
#define ANY_EXIT_STATUS (-1)

/* How far a server has got. Moments are as now_seconds(). */
struct server_state {
	double wait_seconds;
	double deadline; /* of the present stage */
	double next_look; /* at whether it is ready, or its load hangs */
	double cpu_at_last_look, cpu_before_load;
	size_t output_at_last_look;
	double listening_since, idle_until; /* INFINITY until known */
	bool has_client; /* that is not stopped */
	bool idles;
	bool lasted; /* until it was told to stop */
};

struct run {
	/* The caller sets these. */
	const struct plan *plan;
	const struct contender *contender; /* NULL in the untimed run */
	struct probe_log *log;
	double timeout;
	int expected_status;
	int sharers; /* the runs at the same time, this one included */

	struct place place;
	struct server_state server;
	bool stopped;
	int status; /* of what was timed */
	struct job *program, *client; /* the second is the load or the test of readiness */
	struct sampler sampler;

	const char *error; /* NULL if the run counts */
	const struct job *culprit; /* whose output may explain the error, or NULL */
	double values[MAX_METRICS]; /* NAN where not measured */
};

/* The untimed run never is. */
static inline bool run_is_paired(const struct run *run)
{
	return run->plan->paired && run->contender;
}

void run_together(struct run *runs, int count);
void run_free(struct run *run);

/* For server.c. */
void run_start(struct run *run, int input);
/* Samples the runs, and calls @step on each until it has returned false for all. */
void runs_attend(struct run *runs, int count, bool (*step)(struct run *run));
void run_sample(struct run *run);
void run_stop(struct run *run);
void run_fail(struct run *run, const struct job *culprit, const char *error);
/* Takes the time and the status of @job, which is stopped and is called @what in an error. */
void run_take_time(struct run *run, const struct job *job, const char *what);
void run_fail_timeout(struct run *run, const struct job *job, const char *what);

/* ---- server.c ---- */

void run_servers(struct run *runs, int count);

/* ---- paired.c: what --paired needs of a program and of the machine ---- */

/* Call these around the untimed run, and on each of its samples. The last warns of what it saw. */
void paired_check_begin(void);
void paired_check_sample(const struct process_tree *tree, const struct place *place);
void paired_check_end(const struct plan *plan);
/* Returns the CPUs that all share. Refuses if the @bytes that they need are not available. */
struct cpu_mask paired_choose_cpus(const struct plan *plan, double bytes);
struct cpu_mask paired_load_cpus(const struct cpu_mask *shared);
void paired_warm_memory(double bytes);
/* Whether more rounds would not narrow the verdict on time. */
bool paired_is_settled(const struct comparison *comparison);

/* ---- verdicts.c ---- */

struct verdict {
	const char *heading; /* of the group that this one begins, or NULL */
	int contender, against, metric;
	bool names_peer; /* the heading does not say whom it is against */
	struct difference difference;
};

struct verdicts {
	struct verdict *list;
	size_t count;
};

struct verdicts verdicts_of(const struct comparison *comparison);
/* "better" or "worse"; NULL if it is too close to call, or if neither direction is better. */
const char *verdict_judgement(const struct comparison *comparison, const struct verdict *verdict);

/* ---- report.c ---- */

/* These keep @text for the report, once. A warning says that the verdict may be wrong. */
void add_note(const char *text);
void add_warning(const char *text);
/* Returns false if the page of --html could not be written. */
bool print_report(const struct plan *plan, const struct comparison *comparison, double busy_share);

#endif
