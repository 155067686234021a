// SPDX-License-Identifier: MIT
/* Starts one worker and reads what it measured. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

static void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		err(1, "%s", name);
}

/* Returns the worker's standard output and error, as one stream. */
static FILE *start_worker(const struct contender *contender, const char *const *argv, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int ends[2], error;
	FILE *output;

	if (pipe2(ends, O_CLOEXEC) || !(output = fdopen(ends[0], "r")))
		err(1, "pipe");
	set_variable("LD_PRELOAD", contender->preload);
	set_variable("PCMALLOC_CONF", contender->conf);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	error = posix_spawn(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	if (error)
		errx(1, "%s: %s", argv[0], strerror(error));
	posix_spawn_file_actions_destroy(&actions);
	set_variable("LD_PRELOAD", NULL);
	close(ends[1]);
	return output;
}

static const char *value_of(const char *line, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(line, name, length) && line[length] == ' ' ? line + length + 1 : NULL;
}

static bool parse_line(struct run *run, const char *line)
{
	const char *library = value_of(line, "library"), *mode = value_of(line, "mode");
	const char *child = value_of(line, "child");

	if (library)
		run->library = format("%s", library);
	if (mode)
		run->mode = (int)strtol(mode, NULL, 10);
	if (child && run->nr_children < MAX_CHILDREN)
		run->children[run->nr_children++] = (pid_t)strtol(child, NULL, 10);
	for (int metric = 0; metric < NR_METRICS; metric++) {
		const char *value = value_of(line, metric_name(metric));

		if (value) {
			run->values[metric] = strtod(value, NULL);
			return true;
		}
	}
	return library || mode || child;
}

static const char *wait_for_worker(pid_t pid, const char *last_message)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFSIGNALED(status))
		return WTERMSIG(status) == SIGALRM ? "timed out" :
						     format("%s", strsignal(WTERMSIG(status)));
	if (status)
		return last_message ?: format("exit status %d", WEXITSTATUS(status));
	return NULL;
}

/* With @linger, a worker that succeeds stays until finish_lingering(). */
struct run run_worker(const struct contender *contender, const char *workload, long point,
		      bool linger)
{
	const char *argv[] = {
		contender->worker,	  contender->argument ?: workload,
		format("%ld", point),	  format("%g", settings.scale),
		linger ? "linger" : NULL, NULL,
	};
	struct run run = { .mode = NO_MODE };
	FILE *output = start_worker(contender, argv, &run.pid);
	const char *last_message = NULL;
	char line[4200];

	for (int metric = 0; metric < NR_METRICS; metric++)
		run.values[metric] = NAN;
	while (!run.lingers && fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		run.lingers = !strcmp(line, "idle");
		if (!parse_line(&run, line))
			last_message =
				format("%s", value_of(line, "pcmalloc-bench-worker:") ?: line);
	}
	fclose(output);
	if (!run.lingers)
		run.error = wait_for_worker(run.pid, last_message);
	return run;
}

/* Returns the worker's RSS, or its family's PSS. Its children die with it. */
double finish_lingering(const struct run *run)
{
	double rss;

	if (waitpid(run->pid, NULL, WNOHANG))
		return NAN;
	if (run->nr_children)
		rss = proc_pss_bytes(run->pid, run->children, run->nr_children);
	else
		rss = proc_bytes(format("/proc/%d/smaps_rollup", run->pid), "Rss");
	kill(run->pid, SIGKILL);
	waitpid(run->pid, NULL, 0);
	for (size_t i = 0; i < run->nr_children; i++)
		waitpid(run->children[i], NULL, 0);
	return rss;
}
